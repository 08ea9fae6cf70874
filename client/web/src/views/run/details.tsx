import type { Attempt, FullRun } from "../../api/types";
import { runLink } from "../../app/address";
import { commandLine, cost, duration, exact, figure, moment, size } from "../../app/format";
import { Facts, Panel, State } from "../../parts/basics";
import { type Column, Table } from "../../parts/table";
import { flatten } from "./fingerprint";

function place({ provider, machine, url }: Attempt) {
  const text = machine ? `${provider}, ${machine}` : provider;
  return url?.startsWith("https://") ? (
    <a href={url} target="_blank" rel="noreferrer">
      {text}
    </a>
  ) : (
    text
  );
}

function used(attempt: Attempt, name: string, format: (value: number) => string): string {
  const value = attempt.usage?.[name];
  return typeof value === "number" ? format(value) : "";
}

function remarks({ preempted, reason, warnings }: Attempt): string {
  return [reason ?? (preempted && "preempted"), ...warnings].filter(Boolean).join("; ");
}

const isNumber = true;
const attemptColumns: Column<Attempt>[] = [
  { key: "number", title: "#", width: 44, isNumber, cell: (one) => one.number },
  { key: "state", title: "State", width: 112, cell: (one) => <State state={one.state} /> },
  { key: "place", title: "Where", width: 150, cell: place },
  { key: "gpus", title: "GPUs", width: 60, isNumber, cell: (one) => one.gpus.length },
  { key: "start", title: "Started", width: 124, cell: (one) => moment(one.started_at) },
  {
    key: "duration",
    title: "Duration",
    width: 84,
    isNumber,
    cell: (one) => duration(one.duration),
  },
  {
    key: "cpu",
    title: "CPU time",
    width: 84,
    isNumber,
    cell: (one) => used(one, "cpu_seconds", duration),
  },
  {
    key: "memory",
    title: "Peak process",
    width: 108,
    isNumber,
    cell: (one) => used(one, "peak_process_memory_bytes", size),
  },
  { key: "exit", title: "Exit", width: 52, isNumber, cell: (one) => exact(one.exit_code) },
  { key: "cost", title: "Cost", width: 64, isNumber, cell: (one) => cost(one.cost) },
  { key: "remarks", title: "Remarks", width: 220, grows: true, wraps: true, cell: remarks },
];

function FactPanel({ title, facts }: { title: string; facts: [string, string][] }) {
  return (
    <Panel title={title}>
      {facts.length ? <Facts facts={facts} /> : <p class="nothing">None.</p>}
    </Panel>
  );
}

export function Details({ run }: { run: FullRun }) {
  const { command: _, ...settings } = run.job;
  const command = commandLine(run.command);
  return (
    <>
      <Panel title="Attempts">
        {run.attempts.length ? (
          <Table
            label="Attempts"
            columns={attemptColumns}
            rows={run.attempts}
            keyOf={(one) => one.number}
          />
        ) : (
          <p class="nothing">It has not started.</p>
        )}
      </Panel>
      <div class="masonry">
        <Panel title="Run">
          <Facts
            facts={[
              ["command", command && <code key="command">{command}</code>],
              ["seed", exact(run.seed)],
              ["priority", exact(run.priority)],
              ["submitted", moment(run.submitted_at)],
              ["ended", moment(run.ended_at)],
              ["rerun of", run.rerun_of && <a href={runLink(run.rerun_of)}>{run.rerun_of}</a>],
              ["folder", run.folder],
            ]}
          />
        </Panel>
        <FactPanel title="Params" facts={Object.entries(run.params)} />
        <FactPanel
          title="Last values"
          facts={Object.entries(run.metrics).map(([name, value]) => [name, figure(value, 8)])}
        />
        <FactPanel title="Job" facts={flatten(settings)} />
      </div>
    </>
  );
}
