// A disposable package, and a real VS Code on it: code-server in Chromium.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { homedir, tmpdir } from "node:os";
import * as path from "node:path";
import type { TestContext } from "node:test";
import { chromium, type Page } from "playwright-core";

/** Only ends a test that would hang. */
export const PATIENCE = 300_000;

export function setting(name: string): string {
  const value = process.env[`SPECULA_${name}`];
  if (value === undefined) {
    throw new Error(`SPECULA_${name} is not set; start the tests with vscode-extension/test/run`);
  }
  return value;
}

export interface Sandbox {
  home: string;
  /** The mended counter, with its written model set aside in `notes`. */
  folder: string;
  env: NodeJS.ProcessEnv;
  /** Exists once the server has been run. */
  startedFile: string;
}

export function sandbox(): Sandbox {
  const home = fs.realpathSync(fs.mkdtempSync(path.join(tmpdir(), "specula-editor-")));
  process.on("exit", () => {
    fs.rmSync(home, { recursive: true, force: true, maxRetries: 3 });
  });
  const [folder, bin, startedFile] = [`${home}/counter`, `${home}/bin`, `${home}/started`];
  const filter = (file: string) => !/^(target$|specula_)/.test(path.basename(file));
  fs.cpSync("examples/lost-update-fixed", folder, { recursive: true, filter });
  fs.renameSync(`${folder}/specula/counter`, `${folder}/notes`);
  fs.rmSync(`${folder}/specula`, { recursive: true });
  // In the shared build folder, Cargo would take it for the example if the name were the same.
  const original = fs.readFileSync(`${folder}/Cargo.toml`, "utf8");
  const manifest = `${original.replace("lost-update-fixed", "counter")}\n[lib]\nname = "lost_update_fixed"\n`;
  fs.writeFileSync(`${folder}/Cargo.toml`, manifest.replaceAll('"../../crates/specula"', JSON.stringify(path.resolve("crates/specula"))));
  fs.mkdirSync(bin);
  const wrapper = '#!/bin/sh\ntouch "$HOME/started"\nexec "$SPECULA_PROGRAMS/specula-lsp" "$@"\n';
  fs.writeFileSync(`${bin}/specula-lsp`, wrapper, { mode: 0o755 });
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("XDG_"));
  const ofRust = { CARGO_HOME: `${homedir()}/.cargo`, RUSTUP_HOME: `${homedir()}/.rustup` };
  const env = { ...ofRust, ...Object.fromEntries(inherited), HOME: home, PATH: `${bin}:${process.env.PATH ?? ""}` };
  // VS Code takes its environment from a login shell.
  fs.writeFileSync(`${home}/.profile`, 'PATH="$SPECULA_PATH"\n');
  return { home, folder, env: { ...env, SHELL: "/bin/sh", SPECULA_PATH: env.PATH }, startedFile };
}

function configure({ home }: Sandbox) {
  const settings = {
    "security.workspace.trust.startupPrompt": "never",
    "security.workspace.trust.banner": "never",
    "workbench.startupEditor": "none",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.colorTheme": "Dark Modern",
    "workbench.preferredLightColorTheme": "Light Modern",
    "testing.automaticallyOpenPeekView": "never",
    "telemetry.telemetryLevel": "off",
    "extensions.autoCheckUpdates": false,
    "extensions.ignoreRecommendations": true,
    "chat.disableAIFeatures": true,
    "files.autoSave": "off",
    "editor.cursorBlinking": "solid",
    "workbench.reduceMotion": "on",
    "editor.suggestOnTriggerCharacters": false,
    "editor.editContext": false,
    "editor.minimap.enabled": false,
    "editor.stickyScroll.enabled": false,
    "editor.cursorSurroundingLines": 12,
    "editor.quickSuggestions": { other: "off" },
    "editor.autoClosingBrackets": "never",
    "specula.liveBudgetMs": PATIENCE,
  };
  fs.mkdirSync(`${home}/data/User`, { recursive: true });
  fs.writeFileSync(`${home}/data/User/settings.json`, JSON.stringify(settings));
}

/** Installs the packaged extension, and opens a file of the package. */
export async function openWorkbench(test: TestContext, box: Sandbox, file: string): Promise<Page> {
  const [node, env] = [`${setting("EDITOR_TOOLS")}/bin/node`, { ...box.env, EXTENSIONS_GALLERY: "{}" }];
  const entry = `${setting("EDITOR_TOOLS")}/share/code-server/out/node/entry.js`;
  const common = [entry, "--user-data-dir", `${box.home}/data`, "--extensions-dir", `${box.home}/extensions`];
  configure(box);
  execFileSync(node, [...common, "--install-extension", "vscode-extension/specula.vsix"], { env });
  const quiet = ["telemetry", "update-check", "getting-started-override", "proxy"].map((what) => `--disable-${what}`);
  const server = spawn(node, [...common, "--bind-addr", "127.0.0.1:0", "--auth", "none", ...quiet], {
    env,
    detached: true,
    stdio: ["ignore", "pipe", "pipe"],
  });
  const ended = once(server, "exit");
  test.after(async () => {
    if (server.pid !== undefined && server.exitCode === null) {
      process.kill(-server.pid);
    }
    await ended;
  });
  const host = await new Promise<string>((resolve, reject) => {
    let said = "";
    server.stderr.on("data", (chunk: Buffer) => (said += chunk.toString()));
    server.stdout.on("data", (chunk: Buffer) => {
      said += chunk.toString();
      const [, address] = /listening on http:\/\/([\d.:]+)\//.exec(said) ?? [];
      if (address !== undefined) {
        resolve(address);
      }
    });
    void ended.then(() => {
      reject(new Error(`code-server ended: ${said}`));
    });
  });

  const args = ["gpu", "quic", "background-networking", "component-update"].map((what) => `--disable-${what}`);
  const browser = await chromium.launch({ executablePath: setting("CHROMIUM"), args, timeout: PATIENCE });
  test.after(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1680, height: 720 }, locale: "en-US" });
  page.setDefaultTimeout(PATIENCE);
  const payload = JSON.stringify([["openFile", `vscode-remote://${host}${box.folder}/${file}`]]);
  await page.goto(`http://${host}/?${new URLSearchParams({ folder: box.folder, payload }).toString()}`);
  return page;
}
