import * as vscode from "vscode";
import { install, messageOf } from "./bootstrap";
import { CounterexampleView } from "./counterexample";
import { highlightTla } from "./highlighting";
import { Reproductions } from "./reproductions";
import { Session } from "./session";
import { showStatus } from "./status";
import { showTree } from "./tree";

let current: Session | undefined;

function reporting<A extends unknown[]>(work: (...args: A) => Promise<unknown>) {
  return (...args: A) =>
    work(...args).catch((error: unknown) => void vscode.window.showErrorMessage(`Specula: ${messageOf(error)}`));
}

async function start(session: Session): Promise<void> {
  await session.restart();
  if (session.condition.kind === "broken") {
    void offerRemedies(session.condition.cause);
  }
}

async function offerRemedies(cause: string) {
  const choice = await vscode.window.showErrorMessage(`Specula has no server: ${cause}`, "Install", "Set its path");
  if (choice === "Install") {
    await vscode.commands.executeCommand("specula.install");
  } else if (choice !== undefined) {
    await vscode.commands.executeCommand("workbench.action.openSettings", "specula.serverPath");
  }
}

async function accept(session: Session, key: string) {
  const reason = await vscode.window.showInputBox({
    title: "Accept this finding",
    prompt: "Why can you live with it? The reason goes into specula.lock.",
    validateInput: (text) => (text.trim() ? undefined : "A reason is needed."),
  });
  if (reason !== undefined) {
    await session.execute("specula.acceptFinding", key, reason);
  }
}

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const session = (current = new Session());
  const view = new CounterexampleView(session, vscode.Uri.joinPath(context.extensionUri, "dist"));
  const reproductions = new Reproductions(session);
  Object.assign(session.overrides, {
    "specula.showCounterexample": reporting((key: string) => view.show(key)),
    "specula.runReproduction": reporting((file: string) => reproductions.run(file)),
    "specula.debugReproduction": reporting((file: string) => reproductions.debug(file)),
    "specula.acceptFinding": reporting((key: string) => accept(session, key)),
  });
  const commands = {
    "specula.checkAll": reporting(() => session.execute("specula.check")),
    "specula.stop": reporting(() => session.execute("specula.cancel")),
    "specula.restart": reporting(() => start(session)),
    "specula.install": reporting(async () => {
      if (!vscode.workspace.isTrusted) {
        throw new Error("the workspace is not trusted");
      }
      if (await install()) {
        await start(session);
      }
    }),
    "specula.showLog": () => {
      session.log.show();
    },
  };
  context.subscriptions.push(
    session,
    view,
    reproductions,
    showStatus(session),
    showTree(session),
    highlightTla(),
    vscode.workspace.onDidGrantWorkspaceTrust(() => start(session)),
    vscode.workspace.onDidChangeConfiguration((change) =>
      change.affectsConfiguration("specula.serverPath") ? start(session) : session.sendSettings(),
    ),
    ...Object.entries(commands).map(([name, run]) => vscode.commands.registerCommand(name, run)),
  );
  await start(session);
}

export async function deactivate(): Promise<void> {
  await current?.stop();
}
