import * as vscode from "vscode";
import type { Place } from "./protocol";

export function locationOf({ uri, range: { start, end } }: Place): vscode.Location {
  const range = new vscode.Range(start.line, start.character, end.line, end.character);
  return new vscode.Location(vscode.Uri.parse(uri), range);
}
