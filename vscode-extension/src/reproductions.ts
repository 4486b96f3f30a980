// Reproductions in the Test Explorer. A test's id is the path of its file.

import * as vscode from "vscode";
import { messageOf } from "./bootstrap";
import { locationOf } from "./places";
import type { Launch, TestResult } from "./protocol";
import type { Session } from "./session";

/** By the extension that brings it. */
const DEBUGGERS = {
  "vadimcn.vscode-lldb": "lldb",
  "llvm-vs-code-extensions.lldb-dap": "lldb-dap",
  "ms-vscode.cpptools": process.platform === "win32" ? "cppvsdbg" : "cppdbg",
};

function childrenOf(items: vscode.TestItemCollection): vscode.TestItem[] {
  return [...items].map(([, item]) => item);
}

export class Reproductions {
  private readonly controller = vscode.tests.createTestController("specula", "Specula");
  private readonly listener: vscode.Disposable;

  constructor(private readonly session: Session) {
    const { Run, Debug } = vscode.TestRunProfileKind;
    this.controller.createRunProfile("Run", Run, (request) => this.runAll(request), true);
    this.controller.createRunProfile("Debug", Debug, async (request) => {
      for (const test of this.chosen(request).slice(0, 1)) {
        await this.debug(test.id);
      }
    });
    this.listener = session.onDidChange(() => {
      this.update();
    });
  }

  private update() {
    const { controller } = this;
    const owners = this.session.packages.filter(({ reproductions }) => reproductions.length > 0);
    const parents = owners.map(({ folder, name, reproductions }) => {
      const parent = controller.items.get(folder) ?? controller.createTestItem(folder, name);
      const tests = reproductions.map(({ file, name, location }) => {
        const [known, place] = [parent.children.get(file), location ? locationOf(location) : undefined];
        const isSame = known !== undefined && known.uri?.toString() === place?.uri.toString();
        const test = isSame ? known : controller.createTestItem(file, name, place?.uri);
        test.range = place?.range;
        return test;
      });
      parent.children.replace(tests);
      return parent;
    });
    controller.items.replace(parents);
  }

  private chosen({ include, exclude = [] }: vscode.TestRunRequest): vscode.TestItem[] {
    const kept = (items: readonly vscode.TestItem[]) => items.filter((item) => !exclude.includes(item));
    const roots = kept(include ?? childrenOf(this.controller.items));
    return roots.flatMap((item) => (item.parent ? [item] : kept(childrenOf(item.children))));
  }

  async run(file: string): Promise<void> {
    const tests = this.chosen(new vscode.TestRunRequest()).filter((test) => test.id === file);
    // VS Code shows nothing of a run that an extension starts, unless it may take the focus.
    const preserveFocus = false;
    await this.runAll(new vscode.TestRunRequest(tests, undefined, undefined, false, preserveFocus));
  }

  private async runAll(request: vscode.TestRunRequest) {
    const [tests, run] = [this.chosen(request), this.controller.createTestRun(request)];
    const cancellation = run.token.onCancellationRequested(() => void this.session.execute("specula.cancel"));
    for (const test of tests) {
      if (!run.token.isCancellationRequested) {
        await this.runOne(run, test);
      }
    }
    cancellation.dispose();
    run.end();
  }

  private async runOne(run: vscode.TestRun, test: vscode.TestItem) {
    const started = Date.now();
    run.started(test);
    const { outcome, message, output } = await this.session
      .execute<TestResult>("specula.runReproduction", test.id)
      .catch((error: unknown): TestResult => ({ outcome: "errored", message: messageOf(error), output: "" }));
    run.appendOutput(`${output}\n`.replaceAll(/\r?\n/g, "\r\n"));
    if (run.token.isCancellationRequested) {
      run.skipped(test);
    } else if (outcome === "passed") {
      run.passed(test, Date.now() - started);
    } else {
      run[outcome](test, new vscode.TestMessage(message), Date.now() - started);
    }
  }

  async debug(file: string): Promise<void> {
    const launch = await this.session.execute<Launch>("specula.debugReproduction", file);
    const [, type] = Object.entries(DEBUGGERS).find(([id]) => vscode.extensions.getExtension(id)) ?? [];
    if (type === undefined) {
      const command = [launch.program, ...launch.args].join(" ");
      throw new Error(`debugging needs the CodeLLDB, LLDB DAP or C/C++ extension. The test is built: ${command}`);
    }
    const folder = vscode.workspace.getWorkspaceFolder(vscode.Uri.file(launch.cwd));
    await vscode.debug.startDebugging(folder, { type, request: "launch", name: "Specula reproduction", ...launch });
  }

  dispose() {
    this.listener.dispose();
    this.controller.dispose();
  }
}
