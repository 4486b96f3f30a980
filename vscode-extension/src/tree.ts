// The tree of models, with their findings, invariants, actions and scenarios.

import * as vscode from "vscode";
import { type Entry, type Finding, type Model, type Package, standing } from "./protocol";
import type { Session } from "./session";

type Look = "id" | "description" | "tooltip" | "iconPath" | "command" | "collapsibleState";

interface Node extends Pick<vscode.TreeItem, Look> {
  label: string;
  children?: Node[];
}

const { Collapsed, Expanded } = vscode.TreeItemCollapsibleState;

function icon(name: string, colour?: string): vscode.ThemeIcon {
  return new vscode.ThemeIcon(name, colour === undefined ? undefined : new vscode.ThemeColor(colour));
}

function ofFinding(finding: Finding): Node {
  const isReproduced = ["reproduced", "masked"].includes(finding.status) && !finding.isStale;
  const doubted = finding.status === "accepted" ? icon("info") : icon("warning", "list.warningForeground");
  return {
    label: finding.property,
    description: standing(finding),
    tooltip: finding.message,
    iconPath: isReproduced ? icon("error", "list.errorForeground") : doubted,
    command: { title: "Show the Counterexample", command: "specula.showCounterexample", arguments: [finding.key] },
  };
}

function ofEntries(entries: Entry[], symbol: string): Node[] {
  return entries.map(({ name, state, statement, location }) => ({
    label: name,
    description: state,
    tooltip: statement ?? undefined,
    iconPath: icon(symbol),
    command: location ? { title: "Open", command: "specula.open", arguments: [location] } : undefined,
  }));
}

/** Nothing, if it would be empty. The id keeps it open or closed across updates. */
function group(parent: string, label: string, children: Node[], collapsibleState = Expanded): Node[] {
  return children.length === 0 ? [] : [{ id: `${parent}/${label}`, label, children, collapsibleState }];
}

function ofModel(owner: Package, model: Model): Node {
  const id = `${owner.folder}#${model.name}`;
  const findings = owner.findings.filter((finding) => finding.model === model.name);
  return {
    id,
    label: model.name,
    description: model.origin,
    iconPath: icon("type-hierarchy"),
    collapsibleState: Expanded,
    children: [
      ...group(id, "Findings", findings.map(ofFinding)),
      ...group(id, "Invariants", ofEntries(model.invariants, "shield")),
      ...group(id, "Actions", ofEntries(model.actions, "symbol-event")),
      ...group(id, "Scenarios", ofEntries(model.scenarios, "filter")),
    ],
  };
}

function ofPackage(owner: Package): Node {
  const strays = owner.findings.filter((finding) => owner.models.every(({ name }) => name !== finding.model));
  const gaps = owner.notCovered.map((label) => ({ label, tooltip: label }));
  return {
    id: owner.folder,
    label: owner.name,
    description: `${owner.verdict ?? "not checked"}${owner.isStale ? ", stale" : ""}`,
    iconPath: icon("package"),
    collapsibleState: Expanded,
    children: [
      ...group(owner.folder, "Findings", strays.map(ofFinding)),
      ...owner.models.map((model) => ofModel(owner, model)),
      ...group(owner.folder, "Not covered", gaps, Collapsed),
    ],
  };
}

export function showTree(session: Session): vscode.Disposable {
  const tree = vscode.window.registerTreeDataProvider<Node>("specula.models", {
    onDidChangeTreeData: session.onDidChange,
    getTreeItem: (node) => Object.assign(new vscode.TreeItem(node.label), node),
    getChildren: (node) => node?.children ?? (node ? [] : session.packages.map(ofPackage)),
  });
  const listener = session.onDidChange(() => {
    const isWorking = session.packages.some(({ activity }) => activity !== null);
    void vscode.commands.executeCommand("setContext", "specula.hasPackages", session.packages.length > 0);
    void vscode.commands.executeCommand("setContext", "specula.isWorking", isWorking);
  });
  return vscode.Disposable.from(tree, listener);
}
