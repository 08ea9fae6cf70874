/** JSON cannot hold the non-finite numbers, so they arrive as words. */
export type Figure = number | "nan" | "inf" | "-inf";

export const runStates = [
  "queued",
  "starting",
  "running",
  "succeeded",
  "failed",
  "cancelled",
  "stopped",
  "lost",
] as const;
export type RunState = (typeof runStates)[number];

export function isFinished(state: string): boolean {
  return !["queued", "starting", "running", "paused"].includes(state);
}

export interface Run {
  id: string;
  name: string;
  group: string | null;
  state: RunState;
  reason: string | null;
  exit_code: number | null;
  provider: string | null;
  command: string[];
  params: Record<string, string>;
  seed: number | null;
  metrics: Record<string, Figure>;
  warnings: string[];
  priority: number;
  paused: boolean;
  pinned: boolean;
  submitted_at: number;
  started_at: number | null;
  ended_at: number | null;
  duration: number | null;
  cost: number | null;
  gpus?: string[];
}

export interface Attempt {
  number: number;
  state: RunState;
  provider: string;
  gpus: string[];
  machine: string | null;
  url: string | null;
  started_at: number | null;
  duration: number | null;
  exit_code: number | null;
  reason: string | null;
  cost: number | null;
  preempted: boolean;
  warnings: string[];
  usage: Record<string, unknown> | null;
}

export interface FullRun extends Run {
  /** One for each warning. */
  warning_codes: string[];
  attempts: Attempt[];
  fingerprint: Record<string, unknown> | null;
  job: { nodes?: number } & Record<string, unknown>;
  rerun_of: string | null;
  folder: string | null;
}

export interface Card {
  index: number;
  uuid: string;
  name: string;
  memory_mib: number | null;
  memory_used_mib: number | null;
  use_percent: number | null;
  booked: number;
  busy: string | null;
}

export interface Provider {
  name: string;
  type: string;
  problems: string[];
  elastic?: boolean;
  running?: number;
  max_running?: number;
  slots?: number;
  slots_used?: number;
  memory_bytes?: number | null;
  memory_booked_bytes?: number;
  gpus?: Card[];
}

export interface Status {
  active: number;
  queued: number;
  paused: boolean;
  problem: string | null;
}

export interface Spending {
  total: number | null;
  last_24h: number | null;
  unknown_runs: number;
  by_provider: Record<string, number>;
}

export interface Names {
  params: string[];
  metrics: string[];
  groups: string[];
}

export interface Curve {
  x: number[];
  y: (number | null)[];
  count: number;
}

export interface Artifact {
  name: string;
  path: string;
  size: number;
  modified_at: number;
  link: string | null;
}

export interface Diff {
  differences: { section: string; key: string; a: unknown; b: unknown }[];
  unknown: { section: string; key: string; a: string | null; b: string | null }[];
  code_diff: string | null;
}

export interface RankRow {
  rank: number;
  name: string;
  by: string | null;
  runs: string[];
  values: number[];
  params: Record<string, string>;
  n: number;
  mean: number;
  std: number | null;
  ci95: [Figure, Figure] | null;
  p_value: number | null;
  tied_with_best: boolean | null;
  versus: { by: string; difference: number; tied: boolean | null } | null;
  warnings: string[];
}

export interface Ranking {
  metric: string;
  goal: "max" | "min";
  rows: RankRow[];
  total_rows: number;
  unranked: { run: string; reason: string }[];
  notes: string[];
}

export interface Trial {
  number: number;
  run: string | null;
  state: RunState;
  reason: string | null;
  params: Record<string, unknown>;
  value: Figure | null;
  confirms: number | null;
  provider: string | null;
  ended_at: number | null;
}

export interface Sweep {
  id: string;
  name: string;
  group: string;
  state: string;
  reason: string | null;
  needs_attention: boolean;
  method: string;
  metric: string | null;
  goal: "max" | "min" | null;
  planned: number | null;
  made: number;
  confirmations: number;
  states: Record<string, number>;
  best: Trial | null;
  budget: { cost: number | null; time: number | null };
  cost: number | null;
  time: number;
  started_at: number;
  ended_at: number | null;
}

export interface FullSweep extends Sweep {
  trials: Trial[];
  leaders: RankRow[];
  winner: (RankRow & { confirmed: boolean; rerun: string }) | null;
  importances: { name: string; share: number }[];
}

export interface Finding {
  cause: string;
  affects: "results" | "speed" | "both";
  confidence: "confirmed" | "likely" | "possible";
  summary: string;
  evidence: string[];
  advice: string;
}

export type Phases = Record<"queue" | "startup" | "training", number | null>;

export interface Speed {
  ratio: number;
  hardware_ratio: number | null;
  unexplained_ratio: number | null;
  hardware_source: "probe" | "peak" | "same" | null;
  differs: boolean;
  notes: string[];
  a: Phases;
  b: Phases;
}

export interface Explanation {
  verdict: string;
  findings: Finding[];
  first_divergence: { metric: string; step: number } | null;
  speed: Speed | null;
  unknown: { what: string; runs: string[]; how: string }[];
}
