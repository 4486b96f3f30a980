// The server's `specula/overview`, and the messages between the extension and its view.

export interface Place {
  uri: string;
  range: Record<"start" | "end", { line: number; character: number }>;
}

export interface Overview {
  isIdle: boolean;
  /** Why Cargo cannot read a workspace. */
  troubles: string[];
  packages: Package[];
}

export interface Package {
  name: string;
  folder: string;
  /** What a check or a test is doing now. */
  activity: string | null;
  /** Of the last check. */
  verdict: "passed" | "violation" | "disagreement" | "weak" | "incomplete" | "error" | null;
  /** The code has changed since that check. */
  isStale: boolean;
  /** What keeps it from being checked, such as code that does not parse. */
  obstacle: string | null;
  problems: number;
  notCovered: string[];
  models: Model[];
  findings: Finding[];
  reproductions: Reproduction[];
}

export interface Model {
  name: string;
  origin: "derived" | "written" | "mixed";
  actions: Entry[];
  invariants: Entry[];
  scenarios: Entry[];
}

export interface Entry {
  name: string;
  state: string;
  statement: string | null;
  location: Place | null;
}

export interface Finding {
  /** Stays the same when a suspicion is reproduced. */
  key: string;
  model: string;
  property: string;
  status: "reproduced" | "masked" | "unconfirmed" | "accepted";
  isStale: boolean;
  message: string;
  location: Place | null;
  start: { name: string; value: string }[];
  steps: Step[];
  notes: string[];
  /** The `file` of a reproduction. */
  reproduction: string | null;
}

export interface Step {
  actor: string | null;
  call: string;
  changes: { variable: string; from: string | null; to: string | null }[];
  location: Place | null;
}

export interface Reproduction {
  name: string;
  file: string;
  location: Place | null;
}

export interface TestResult {
  outcome: "passed" | "failed" | "errored";
  message: string;
  output: string;
}

export interface Launch {
  program: string;
  args: string[];
  cwd: string;
}

/** Row 0 is the start, then come the steps, and last the violation. */
export interface ToView {
  finding: Finding | null;
  row: number;
}

export type FromView = { kind: "ready" | "run" } | { kind: "select" | "open"; row: number };

export function standing(finding: Finding): string {
  return finding.isStale ? `${finding.status}, stale` : finding.status;
}
