// The connection to the server, and what it last said.

import { readFile } from "node:fs/promises";
import * as vscode from "vscode";
import { ExecuteCommandRequest, LanguageClient, State, type StaticFeature } from "vscode-languageclient/node";
import { findServer, messageOf, searchPath } from "./bootstrap";
import type { Overview } from "./protocol";

export type Condition =
  | { kind: "untrusted" | "starting" | "unneeded" }
  | { kind: "broken"; cause: string }
  | { kind: "running"; overview: Overview };

/** The server's commands that the extension has a better way to carry out, by name. */
export type Overrides = Record<string, ((argument: string) => unknown) | undefined>;

const wantsOverview: StaticFeature = {
  fillClientCapabilities(capabilities) {
    capabilities.experimental = { speculaOverview: true };
  },
  initialize: () => undefined,
  getState: () => ({ kind: "static" }),
  clear: () => undefined,
};

async function usesSpecula(): Promise<boolean> {
  const manifests = await vscode.workspace.findFiles("**/Cargo.toml", "**/{target,node_modules}/**", 1000);
  const texts = await Promise.all(manifests.map(({ fsPath }) => readFile(fsPath, "utf8").catch(() => "")));
  return texts.some((text) => text.includes("specula"));
}

export class Session {
  readonly log = vscode.window.createOutputChannel("Specula", { log: true });
  readonly overrides: Overrides = {};
  condition: Condition = { kind: "starting" };
  private readonly changes = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changes.event;
  private client: LanguageClient | undefined;
  private restarts = Promise.resolve();

  get packages() {
    return this.condition.kind === "running" ? this.condition.overview.packages : [];
  }

  restart(): Promise<void> {
    this.restarts = this.restarts.then(() => this.stop()).then(() => this.start());
    return this.restarts;
  }

  async stop(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    await client?.dispose().catch((error: unknown) => {
      this.log.warn(messageOf(error));
    });
  }

  async execute<T>(command: string, ...args: unknown[]): Promise<T> {
    if (this.client === undefined) {
      throw new Error(vscode.workspace.isTrusted ? "the server is not running" : "the workspace is not trusted");
    }
    return (await this.client.sendRequest(ExecuteCommandRequest.type, { command, arguments: args })) as T;
  }

  private enter(condition: Condition) {
    this.condition = condition;
    this.changes.fire();
  }

  private async start() {
    // Even `cargo metadata` can run a program of the workspace's choosing, through its toolchain file.
    if (!vscode.workspace.isTrusted) {
      this.enter({ kind: "untrusted" });
      return;
    }
    this.enter({ kind: "starting" });
    try {
      this.client = this.connect(await findServer());
      await this.client.start();
    } catch (error) {
      this.client = undefined;
      this.log.error(messageOf(error));
      // A Rust project that has nothing to do with us hears nothing of it.
      this.enter((await usesSpecula()) ? { kind: "broken", cause: messageOf(error) } : { kind: "unneeded" });
    }
  }

  private connect(command: string): LanguageClient {
    const client = new LanguageClient(
      "specula",
      "Specula",
      { command, options: { env: { ...process.env, PATH: searchPath() } } },
      {
        documentSelector: [{ scheme: "file", pattern: "**/*.{rs,tla,cfg,toml}" }],
        initializationOptions: () => vscode.workspace.getConfiguration().get("specula"),
        outputChannel: this.log,
        middleware: {
          executeCommand: (name, args, next): unknown => {
            const override = this.overrides[name];
            return override === undefined ? next(name, args) : override(String(args[0]));
          },
        },
      },
    );
    client.registerFeature(wantsOverview);
    client.onNotification("specula/overview", (overview: Overview) => {
      this.enter({ kind: "running", overview });
    });
    client.onDidChangeState(({ oldState, newState }) => {
      if (oldState === State.Running && newState === State.Stopped && this.client === client) {
        this.enter({ kind: "broken", cause: "the server has stopped; its log may say why" });
      }
    });
    return client;
  }

  async sendSettings(): Promise<void> {
    const settings = { specula: vscode.workspace.getConfiguration().get("specula") };
    await this.client?.sendNotification("workspace/didChangeConfiguration", { settings });
  }

  dispose() {
    this.changes.dispose();
    this.log.dispose();
  }
}
