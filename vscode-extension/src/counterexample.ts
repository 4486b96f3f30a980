// The counterexample view, and the highlight that follows it in the source.

import { randomBytes } from "node:crypto";
import * as vscode from "vscode";
import { locationOf } from "./places";
import type { Finding, FromView, Place, ToView } from "./protocol";
import type { Session } from "./session";

function page(webview: vscode.Webview, folder: vscode.Uri): string {
  const nonce = randomBytes(16).toString("hex");
  const link = (file: string) => webview.asWebviewUri(vscode.Uri.joinPath(folder, file)).toString();
  const policy = `default-src 'none'; base-uri 'none'; form-action 'none'; style-src 'nonce-${nonce}'; script-src 'nonce-${nonce}'`;
  return `<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="UTF-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<link nonce="${nonce}" rel="stylesheet" href="${link("view.css")}">
</head>
<body><script nonce="${nonce}" src="${link("view.js")}"></script></body>
</html>`;
}

export class CounterexampleView {
  private readonly highlight = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    backgroundColor: new vscode.ThemeColor("editor.stackFrameHighlightBackground"),
    overviewRulerColor: new vscode.ThemeColor("editorOverviewRuler.warningForeground"),
    after: { color: new vscode.ThemeColor("editorCodeLens.foreground"), margin: "0 0 0 2ch" },
  });
  private readonly listeners: vscode.Disposable[];
  private panel: vscode.WebviewPanel | undefined;
  private key = "";
  private row = 0;

  constructor(
    private readonly session: Session,
    private readonly folder: vscode.Uri,
  ) {
    this.listeners = [
      session.onDidChange(() => {
        this.update();
      }),
      vscode.window.onDidChangeVisibleTextEditors(() => {
        this.paint();
      }),
    ];
  }

  private get finding(): Finding | undefined {
    return this.session.packages.flatMap(({ findings }) => findings).find(({ key }) => key === this.key);
  }

  /** The start has no line. */
  private get place(): Place | undefined {
    const { finding, row } = this;
    return (finding && [null, ...finding.steps.map((step) => step.location), finding.location][row]) ?? undefined;
  }

  async show(key: string): Promise<void> {
    [this.key, this.row] = [key, 1];
    await this.reveal(false);
    this.panel ??= this.open();
    this.panel.reveal();
    this.update();
  }

  private open(): vscode.WebviewPanel {
    const options = { enableScripts: true, enableForms: false, localResourceRoots: [this.folder] };
    const panel = vscode.window.createWebviewPanel("specula", "Counterexample", vscode.ViewColumn.Beside, options);
    panel.webview.html = page(panel.webview, this.folder);
    panel.webview.onDidReceiveMessage((message: FromView) => this.receive(message));
    panel.onDidDispose(() => {
      this.panel = undefined;
      this.paint();
    });
    return panel;
  }

  private async receive(message: FromView) {
    if (message.kind === "select" || message.kind === "open") {
      this.row = message.row;
      await this.reveal(message.kind === "open");
      this.paint();
    } else if (message.kind === "ready") {
      this.update();
    } else if (this.finding?.reproduction) {
      await vscode.commands.executeCommand("specula.runReproduction", this.finding.reproduction);
    }
  }

  private update() {
    const finding = this.finding ?? null;
    this.row = finding ? Math.min(this.row, finding.steps.length + 1) : this.row;
    void this.panel?.webview.postMessage({ finding, row: this.row } satisfies ToView);
    this.paint();
  }

  private async reveal(takesFocus: boolean) {
    if (this.place === undefined) {
      return;
    }
    const { uri, range } = locationOf(this.place);
    const shown = vscode.window.visibleTextEditors.find(({ document }) => document.uri.toString() === uri.toString());
    const { One, Two } = vscode.ViewColumn;
    const viewColumn = shown?.viewColumn ?? (this.panel?.viewColumn === One ? Two : One);
    const options = { viewColumn, preserveFocus: !takesFocus, selection: takesFocus ? range : undefined };
    const editor = shown && !takesFocus ? shown : await vscode.window.showTextDocument(uri, options);
    const line = new vscode.Range(range.start.line, 0, range.start.line, 0);
    editor.revealRange(line, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
  }

  private paint() {
    const location = this.panel && this.place && locationOf(this.place);
    const step = this.finding?.steps[this.row - 1];
    const contentText = step ? `◀ step ${this.row}${step.actor === null ? "" : `, ${step.actor}`}` : "◀ fails here";
    for (const editor of vscode.window.visibleTextEditors) {
      const isHere = location !== undefined && editor.document.uri.toString() === location.uri.toString();
      const marks = isHere ? [{ range: location.range, renderOptions: { after: { contentText } } }] : [];
      editor.setDecorations(this.highlight, marks);
    }
  }

  dispose() {
    vscode.Disposable.from(...this.listeners, this.highlight).dispose();
    this.panel?.dispose();
  }
}
