import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { test } from "node:test";
import type { Locator, Page } from "playwright-core";
import { openWorkbench, PATIENCE, sandbox, setting } from "./workbench";

void test("Neovim gets diagnostics with the manual's set-up", () => {
  const { home, folder, env } = sandbox();
  const [, setUp = ""] = /```lua\n(.*?)```/s.exec(fs.readFileSync("docs/editor.md", "utf8")) ?? [];
  fs.writeFileSync(`${home}/set-up.lua`, setUp);
  const script = ["-l", "vscode-extension/test/neovim.lua", `${home}/set-up.lua`, `${folder}/src/lib.rs`];
  const shown = execFileSync(`${setting("EDITOR_TOOLS")}/bin/nvim`, ["--clean", "--headless", "-n", ...script], { env });
  assert.equal(shown.toString(), "unconfirmed on no_save_is_lost\nclear\n");
});

/** VS Code draws lenses and lists anew at any time, and a click or a key in that moment is lost. */
async function repeat(action: (limit: { timeout: number }) => Promise<unknown>, effect: Locator) {
  const deadline = Date.now() + PATIENCE;
  for (let timeout = 5000; Date.now() < deadline; timeout *= 2) {
    // A late effect of the last try can take the target away.
    await Promise.allSettled([action({ timeout })]);
    if (await effect.waitFor({ timeout }).then(() => true, () => false)) {
      return;
    }
  }
  assert.fail(`${String(effect)} never appeared`);
}

async function pick(page: Page, text: string, label: string) {
  const input = page.locator(".quick-input-box input");
  await repeat(() => page.keyboard.press("F1"), input);
  await input.fill(text);
  await page.locator(".quick-input-list .monaco-list-row.focused", { hasText: label }).waitFor();
  await page.keyboard.press("Enter");
}

/** The editor writes spaces that do not break. */
function spaced(text: string): RegExp {
  return new RegExp(text.replaceAll(/[^\w\s]/g, "\\$&").replaceAll(" ", "\\s"));
}

/** Replaces lines by keyboard alone, since a lens that appears moves the line from under a click. */
function typist(page: Page, file: string) {
  const lines = fs.readFileSync(file, "utf8").split("\n");
  return async (line: string, text: string) => {
    const at = lines.findIndex((each) => each.includes(line));
    lines.splice(at, 1, ...text.split("\n"));
    await repeat((limit) => page.locator(".tab", { hasText: "lib.rs" }).click(limit), page.locator(".editor-instance .monaco-editor.focused"));
    await pick(page, `:${at + 1}`, `line ${at + 1}`);
    await page.keyboard.press("End");
    await page.keyboard.press("Shift+Home");
    await page.keyboard.insertText(text);
    await page.locator(".statusbar-item", { hasText: `Ln ${at + text.split("\n").length},` }).waitFor();
  };
}

const skip = setting("CHROMIUM") === "" && "there is no chromium";

void test("VS Code takes a bug from typing to all clear", { skip }, async (context) => {
  const box = sandbox();
  const page = await openWorkbench(context, box, "notes/Counter.tla");
  const retype = typist(page, `${box.folder}/src/lib.rs`);
  const notice = (text: string) => page.locator(".notification-list-item", { hasText: text }).first();
  const shoot = (name: string) => page.screenshot({ path: `${setting("SCREENSHOTS")}/${name}.png` });
  const status = (text: string) => page.locator(".statusbar-item", { hasText: `Specula: ${text}` });
  const lens = (text: string) => page.locator(".codelens-decoration a", { hasText: spaced(text) }).first();
  const row = (text: string) => page.locator(".monaco-list-row", { hasText: text }).first();
  const view = page.frameLocator("iframe.webview.ready").frameLocator("#active-frame");
  const step = async (name: string, work: () => Promise<void>) => {
    const started = Date.now();
    await work().catch(async (error: unknown) => {
      await Promise.allSettled([shoot("failure")]);
      throw error;
    });
    console.log(`${name} (${Math.round((Date.now() - started) / 1000)} s)`);
  };

  await step("an untrusted workspace gets highlighting, and nothing runs", async () => {
    await status("restricted").waitFor();
    await page.locator(".statusbar-item", { hasText: "TLA+ (Specula)" }).waitFor();
    await page.locator(".view-line span:not(.mtk1)", { hasText: /^VARIABLES$/ }).waitFor();
    await shoot("untrusted");
    assert.ok(!fs.existsSync(box.startedFile));
    const trust = page.locator(".workspace-trust-editor .monaco-button", { hasText: /^Trust$/ });
    await repeat((limit) => status("restricted").click(limit), trust);
    await trust.click();
    await status("not checked").waitFor();
    await pick(page, ">View: Close All Editors", "Close All Editors");
  });

  await step("lenses", async () => {
    await pick(page, "src/lib.rs", "lib.rs");
    await page.locator(".monaco-editor.focused", { hasText: "Mutex" }).waitFor();
    await page.keyboard.press("Control+End");
    await lens("never traced").waitFor();
    await page.locator(".pane-header", { hasText: /^counter$/i }).click();
    await pick(page, ">Explorer: Focus on Specula View", "Focus on Specula View");
    await row("no_save_is_lost").waitFor();
  });

  await step("a typed bug gets a squiggle before it is saved", async () => {
    await retype("#[specula::action]", "#[specula::operation]");
    await retype("row.stored += 1;", "row.stored = seen + 1;");
    await retype("let mut row =", "let seen = self.row.lock().unwrap().stored;\nlet mut row = self.row.lock().unwrap();");
    await lens("unconfirmed: show 4 steps").waitFor();
    await page.locator(".monaco-editor .squiggly-warning").waitFor();
    await status("1 unconfirmed").waitFor();
    assert.ok(!fs.readFileSync(`${box.folder}/src/lib.rs`, "utf8").includes("seen"));
    await shoot("unconfirmed");
  });

  await step("saving reproduces it", async () => {
    await page.keyboard.press("Control+S");
    await status("1 reproduced").waitFor();
    await page.locator(".monaco-editor .squiggly-error").waitFor();
  });

  await step("the view steps through the source", async () => {
    await repeat((limit) => lens("reproduced: show 4 steps").click(limit), page.locator(".tab", { hasText: "Counterexample" }));
    await view.locator(".badge.reproduced").waitFor();
    assert.deepEqual(await view.locator(".head").allTextContents(), ["thread 0", "thread 1"]);
    const highlighted = (line: string) =>
      page.locator(".view-line", { hasText: spaced(line), has: page.locator('[class*="TextEditorDecorationType"]') });
    await view.locator("#row-1").click();
    for (const [key, row, line] of [["End", 5, "fn no_save_is_lost"], ["ArrowUp", 4, "let mut row"]] as const) {
      await page.keyboard.press(key);
      await view.locator(`#row-${row}[aria-selected="true"]`).waitFor();
      await highlighted(line).waitFor();
    }
    assert.match((await view.locator("#row-4").textContent()) ?? "", /saves 1 → 2/);
    await shoot("dark");
    await page.locator(".tab", { hasText: "lib.rs" }).click();
    await pick(page, ">Preferences: Toggle between Light/Dark Themes", "Toggle between Light/Dark");
    await view.locator("body.vscode-light").waitFor();
    await shoot("light");
  });

  await step("the view shows values as text, and runs no other script", async () => {
    const markup = "<img src=x onerror=alert(1)>";
    const finding = { status: "unconfirmed", property: markup, message: markup, notes: [], steps: [], start: [{ name: "x", value: markup }] };
    const frame = await (await view.locator("body").elementHandle()).ownerFrame();
    const post = `dispatchEvent(new MessageEvent("message", { data: ${JSON.stringify({ finding, row: 0 })} }))`;
    assert.equal(await frame?.evaluate(`${post}, document.querySelector(".binding").textContent`), `x = ${markup}`);
    await frame?.evaluate('document.body.append(Object.assign(document.createElement("script"), { text: "window.ran = 1" }))');
    assert.equal(await frame?.evaluate("typeof window.ran"), "undefined");
  });

  await step("the lens runs the test, which fails", async () => {
    await repeat((limit) => lens("Run reproduction").click(limit), page.locator(".panel .test-output-peek-tree"));
    await page.locator(".test-output-peek-tree .codicon-testing-failed-icon").first().waitFor();
    assert.ok(fs.existsSync(`${box.folder}/tests/specula_counter_no_save_is_lost.rs`));
    await shoot("test");
    await pick(page, ">View: Toggle Panel Visibility", "Toggle Panel Visibility");
    await page.locator(".glyph-margin-widgets .codicon-testing-failed-icon").waitFor();
    await repeat((limit) => lens("Debug").click(limit), notice("debugging needs the CodeLLDB"));
  });

  await step("mending the code clears it all", async () => {
    await retype("row.stored = seen + 1;", "row.stored += 1;");
    await retype("let seen =", "// One lock for both.");
    await view.locator(".gone").waitFor();
    await page.keyboard.press("Control+S");
    await status("passed").waitFor();
    await lens("conforms").waitFor();
    await page.locator(".monaco-editor :is(.squiggly-error, .squiggly-warning)").waitFor({ state: "detached" });
    await pick(page, ">Test: Run All Tests", "Run All Tests");
    await pick(page, ">Testing: Focus on Test Explorer View", "Test Explorer");
    await page.locator(".test-explorer .monaco-list-row .codicon-testing-passed-icon").first().waitFor();
    await shoot("clear");
  });

  await step("a server that does not work is explained", async () => {
    fs.writeFileSync(`${box.home}/bin/specula-lsp`, "#!/bin/sh\necho something else\n");
    await pick(page, ">Specula: Restart the Server", "Restart the Server");
    await status("no server").waitFor();
    await notice("is not specula-lsp").waitFor();
  });

  await step("and installed", async () => {
    const log = `${box.home}/installed`;
    const cargo = `#!/bin/sh
      [ "$1" = install ] || exec "${execFileSync("which", ["cargo"]).toString().trim()}" "$@"
      echo "$@" >>"${log}"
      ln -sf "$SPECULA_PROGRAMS/specula-lsp" "$HOME/bin"`;
    fs.writeFileSync(`${box.home}/bin/cargo`, cargo, { mode: 0o755 });
    await pick(page, ">Specula: Install the Server", "Install the Server");
    await page.locator(".quick-input-list").getByText("..", { exact: true }).waitFor();
    await page.locator(".quick-input-box input").fill(`${process.cwd()}/`);
    await page.locator(".quick-input-list .monaco-list-row", { hasText: "cargo-specula" }).waitFor();
    await page.locator(".quick-input-widget .monaco-button", { hasText: "Install" }).click();
    await status("passed").waitFor();
    const wanted = ["cargo-specula", "specula-lsp"].map((name) => `install --locked --path ${process.cwd()}/${name}\n`);
    assert.equal(fs.readFileSync(log, "utf8"), wanted.join(""));
  });
});
