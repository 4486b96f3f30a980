// Our TLA+ grammar claims no file ending. It takes only what nobody else has taken, and so yields to the
// TLA+ extension and to the user's own associations.

import { existsSync } from "node:fs";
import * as vscode from "vscode";

function isUnclaimed({ languageId, uri }: vscode.TextDocument): boolean {
  // VS Code itself takes every `.cfg` for a file of properties.
  return uri.path.endsWith(".cfg")
    ? ["plaintext", "properties"].includes(languageId) && existsSync(uri.fsPath.replace(/cfg$/, "tla"))
    : uri.path.endsWith(".tla") && languageId === "plaintext";
}

export function highlightTla(): vscode.Disposable {
  // A change of language closes a document and opens it again, and the user's choice must stand.
  const seen = new WeakSet<vscode.TextDocument>();
  const adopt = (document: vscode.TextDocument) => {
    if (!seen.has(document) && isUnclaimed(document)) {
      void vscode.languages.setTextDocumentLanguage(document, "specula-tla");
    }
    seen.add(document);
  };
  vscode.workspace.textDocuments.forEach(adopt);
  return vscode.workspace.onDidOpenTextDocument(adopt);
}
