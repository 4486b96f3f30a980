// Draws a counterexample with a lane for each actor. Everything in it is set as text.

import { type Finding, type FromView, standing, type Step, type ToView } from "../src/protocol";

const host = acquireVsCodeApi();
const ONLY_ACTOR = "caller";
let rows: HTMLElement[] = [];
let selected = 0;
let drawn: string | undefined;

function send(message: FromView) {
  host.postMessage(message);
}

/** `spec` is a tag with its classes, as in `div.card`. */
function element(spec: string, ...children: (Node | string)[]): HTMLElement {
  const [tag = "div", ...classes] = spec.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  made.append(...children);
  return made;
}

/** Messages put names in backticks. */
function quoting(text: string): (Node | string)[] {
  return text.split("`").map((part, at) => (at % 2 === 1 ? element("code", part) : part));
}

function change({ variable, from, to }: Step["changes"][number]): HTMLElement {
  const before = from === null ? ["+ "] : [...(to === null ? ["− "] : []), element("del", from)];
  const after = to === null ? [] : [...(from === null ? [] : [" → "]), element("ins", to)];
  return element("div.change", element("span.variable", variable), " ", ...before, ...after);
}

function stepRow(step: Step, number: number, lanes: string[]): HTMLElement {
  const { location } = step;
  const file = decodeURIComponent(location?.uri.split("/").pop() ?? "");
  const place = element("span.place", location ? `${file}:${location.range.start.line + 1}` : "");
  const changes = step.changes.length > 0 ? step.changes.map(change) : [element("div.quiet", "no change")];
  const card = element("div.card", element("div.call", element("span", step.call), place), ...changes);
  const cells = lanes.map((lane) => element("div.lane", ...(lane === (step.actor ?? ONLY_ACTOR) ? [card] : [])));
  return element("div.row", element("span.number", String(number)), ...cells);
}

function wideRow(kind: string, ...content: HTMLElement[]): HTMLElement {
  return element(`div.row.${kind}`, element("span.number", kind === "end" ? "✕" : ""), element("div.card.wide", ...content));
}

function draw(finding: Finding): HTMLElement[] {
  const lanes = [...new Set(finding.steps.map(({ actor }) => actor ?? ONLY_ACTOR))];
  lanes.sort((one, other) => one.localeCompare(other, "en", { numeric: true }));
  const start = finding.start.map(({ name, value }) => element("span.binding", element("span.variable", name), ` = ${value}`));
  rows = [
    wideRow("start", element("div.call", "start"), element("div.change", ...start)),
    ...finding.steps.map((step, at) => stepRow(step, at + 1, lanes)),
    wideRow("end", element("div", ...quoting(finding.message))),
  ];
  rows.forEach((row, at) => {
    Object.assign(row, { id: `row-${at}`, role: "option" });
    row.addEventListener("click", () => {
      choose(at, "select");
    });
    row.addEventListener("dblclick", () => {
      choose(at, "open");
    });
  });
  const heads = element("div.row.heads", element("span"), ...lanes.map((lane) => element("div.head", lane)));
  const list = element("div.steps", heads, ...rows);
  Object.assign(list, { role: "listbox", ariaLabel: "Steps", tabIndex: 0 });
  list.style.setProperty("--lanes", String(Math.max(lanes.length, 1)));

  const title = element("h1", element(`span.badge.${finding.isStale ? "stale" : finding.status}`, standing(finding)), element("code", finding.property));
  const run = element("button", "Run reproduction");
  run.addEventListener("click", () => {
    send({ kind: "run" });
  });
  return [
    element("header", title, ...(finding.reproduction === null ? [] : [run])),
    element("p.quiet", "↑ ↓ to step, Enter to go to the line"),
    list,
    ...finding.notes.map((note) => element("p.note", ...quoting(note))),
  ];
}

function mark(row: number) {
  selected = Math.max(0, Math.min(row, rows.length - 1));
  rows.forEach((each, at) => (each.ariaSelected = String(at === selected)));
  document.querySelector(".steps")?.setAttribute("aria-activedescendant", `row-${selected}`);
  rows[selected]?.querySelector(".card")?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

function choose(row: number, kind: "select" | "open") {
  mark(row);
  send({ kind, row: selected });
}

function focusSteps() {
  document.querySelector<HTMLElement>(".steps")?.focus({ preventScroll: true });
}

window.addEventListener("message", ({ data: { finding, row } }: MessageEvent<ToView>) => {
  const text = JSON.stringify(finding);
  if (text === drawn && row === selected) {
    return;
  }
  const hadFocus = document.hasFocus();
  [drawn, rows] = [text, []];
  document.body.replaceChildren(...(finding ? draw(finding) : [element("p.gone", "This violation is no longer found.")]));
  mark(row);
  if (hadFocus) {
    focusSteps();
  }
});

window.addEventListener("keydown", (event) => {
  const [back, forth] = [selected - 1, selected + 1];
  const targets: Record<string, number> = { ArrowUp: back, k: back, ArrowDown: forth, j: forth, Home: 0, End: rows.length };
  const opens = event.key === "Enter" && !(event.target instanceof HTMLButtonElement);
  const target = opens ? selected : targets[event.key];
  if (target !== undefined && !(event.ctrlKey || event.metaKey || event.altKey)) {
    event.preventDefault();
    choose(target, opens ? "open" : "select");
  }
});

window.addEventListener("focus", focusSteps);
send({ kind: "ready" });
