// The status bar item. It says "passed" only of a check of the present code.

import * as vscode from "vscode";
import type { Overview } from "./protocol";
import type { Condition, Session } from "./session";

interface Look {
  icon: string;
  text: string;
  tooltip: string;
  command: string;
  alarm?: "error" | "warning";
}

function ofOverview({ packages, troubles }: Overview): Look | undefined {
  const findings = packages.flatMap((each) => each.findings).filter((finding) => finding.status !== "accepted");
  const reproduced = findings.filter((finding) => finding.status !== "unconfirmed" && !finding.isStale);
  const problems = packages.reduce((sum, each) => sum + each.problems, 0);
  const activity = packages.find((each) => each.activity !== null)?.activity;
  const obstacle = troubles[0] ?? packages.find((each) => each.obstacle !== null)?.obstacle;
  const tooltip = findings.map((finding) => finding.message).join("\n");
  const failed = packages.find((each) => each.verdict !== "passed" && each.verdict !== null && !each.isStale);
  if (packages.length === 0) {
    return undefined;
  } else if (activity) {
    return { icon: "sync~spin", text: activity, tooltip: "Click to cancel", command: "specula.stop" };
  } else if (obstacle) {
    return { icon: "circle-slash", text: "cannot check", tooltip: obstacle, command: "workbench.actions.view.problems" };
  } else if (reproduced.length > 0) {
    const text = `${reproduced.length} reproduced`;
    return { icon: "error", text, tooltip, command: "specula.models.focus", alarm: "error" };
  } else if (findings.length > 0) {
    const text = `${findings.length} unconfirmed`;
    return { icon: "warning", text, tooltip, command: "specula.checkAll", alarm: "warning" };
  } else if (problems > 0 || failed) {
    const text = failed?.verdict ?? `${problems} ${problems === 1 ? "problem" : "problems"}`;
    return { icon: "warning", text, tooltip: "Show the problems", command: "workbench.actions.view.problems" };
  } else if (packages.every((each) => each.verdict === "passed" && !each.isStale)) {
    const gaps = packages.flatMap((each) => each.notCovered).map((gap) => `\nNot covered: ${gap}`);
    return { icon: "pass", text: "passed", tooltip: `The check passed.${gaps.join("")}`, command: "specula.models.focus" };
  }
  return { icon: "circle-large-outline", text: "not checked", tooltip: "Click to check", command: "specula.checkAll" };
}

function lookOf(condition: Condition): Look | undefined {
  switch (condition.kind) {
    case "untrusted": {
      const tooltip = "Checking builds and runs this workspace's code, so it needs your trust";
      return { icon: "shield", text: "restricted", tooltip, command: "workbench.trust.manage" };
    }
    case "broken":
      return { icon: "error", text: "no server", tooltip: condition.cause, command: "specula.restart", alarm: "error" };
    case "running":
      return ofOverview(condition.overview);
    default:
      return undefined;
  }
}

export function showStatus(session: Session): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Left);
  item.name = "Specula";
  const listener = session.onDidChange(() => {
    const look = lookOf(session.condition);
    if (look === undefined) {
      item.hide();
      return;
    }
    item.text = `$(${look.icon}) Specula: ${look.text}`;
    item.tooltip = look.tooltip;
    item.command = look.command;
    item.backgroundColor = look.alarm && new vscode.ThemeColor(`statusBarItem.${look.alarm}Background`);
    item.show();
  });
  return vscode.Disposable.from(item, listener);
}
