// Finds or installs the server.

import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import * as path from "node:path";
import { promisify } from "node:util";
import * as vscode from "vscode";

const SERVER = process.platform === "win32" ? "specula-lsp.exe" : "specula-lsp";
const PACKAGES = ["cargo-specula", "specula-lsp"];

/** An editor that was started from a desktop often lacks Cargo's folder on its `PATH`. */
export function searchPath(): string {
  const ofCargo = path.join(process.env.CARGO_HOME ?? path.join(homedir(), ".cargo"), "bin");
  return [process.env.PATH, ofCargo].filter(Boolean).join(path.delimiter);
}

/** Gives a program that answers as the server, or throws what is wrong. */
export async function findServer(): Promise<string> {
  const configured = vscode.workspace.getConfiguration("specula").get<string>("serverPath", "");
  const folders = searchPath().split(path.delimiter).filter((folder) => path.isAbsolute(folder));
  const program = configured
    ? configured.replace(/^~(?=[/\\])/, homedir())
    : folders.map((folder) => path.join(folder, SERVER)).find((file) => existsSync(file));
  if (program === undefined) {
    throw new Error(`${SERVER} is neither on the PATH nor in Cargo's bin folder`);
  }
  const named = configured ? `${program}, which specula.serverPath names,` : program;
  const { stdout } = await promisify(execFile)(program, ["--version"], { timeout: 60_000 }).catch((error: unknown) => {
    throw new Error(`${named} does not run: ${messageOf(error)}`);
  });
  if (!stdout.startsWith("specula-lsp ")) {
    throw new Error(`${named} is not specula-lsp`);
  }
  return program;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Builds both programs from a copy of the source, and tells whether they are now installed. */
export async function install(): Promise<boolean> {
  const [source] =
    (await vscode.window.showOpenDialog({
      title: "The folder with the source of cargo specula",
      openLabel: "Install",
      canSelectFiles: false,
      canSelectFolders: true,
    })) ?? [];
  if (source === undefined) {
    return false;
  }
  for (const name of PACKAGES) {
    const folder = path.join(source.fsPath, name);
    if (!existsSync(path.join(folder, "Cargo.toml"))) {
      throw new Error(`${source.fsPath} is not the source of cargo specula: it has no ${name}/Cargo.toml`);
    }
    if ((await runCargo(`install ${name}`, ["install", "--locked", "--path", folder])) !== 0) {
      throw new Error(`Cargo could not install ${name}; its terminal says why`);
    }
  }
  return true;
}

function runCargo(title: string, args: string[]): Promise<number | undefined> {
  const execution = new vscode.ProcessExecution("cargo", args, { env: { PATH: searchPath() } });
  const task = new vscode.Task({ type: "process" }, vscode.TaskScope.Workspace, title, "specula", execution);
  return new Promise((resolve, reject) => {
    const listener = vscode.tasks.onDidEndTaskProcess((ended) => {
      if (ended.execution.task.name === title) {
        listener.dispose();
        resolve(ended.exitCode);
      }
    });
    vscode.tasks.executeTask(task).then(undefined, reject);
  });
}
