import { get, runRoute } from "../../api/client";
import { useLive } from "../../api/live";
import { type Explanation, type FullRun, isFinished } from "../../api/types";
import { address, link, numberIn, useQuery, useTitle } from "../../app/address";
import { commandLine, cost, duration, moment } from "../../app/format";
import { Curves } from "../../charts/curves";
import { Log } from "../../log/view";
import { Empty, Facts, Notice, Panel, Pending, State } from "../../parts/basics";
import { Choice } from "../../parts/controls";
import { Findings } from "../../parts/findings";
import { RunActions } from "../../parts/run_actions";
import { Artifacts } from "./artifacts";
import { Details } from "./details";
import { Fingerprint } from "./fingerprint";
import { Telemetry } from "./telemetry";

const numbers = (first: number, length: number) =>
  Array.from({ length }, (_, index) => String(first + index));

function RunLog({ run }: { run: FullRun }) {
  const query = useQuery();
  const attempts = Math.max(1, run.attempts.length);
  const nodes = run.job.nodes ?? 1;
  const attempt = Math.floor(numberIn(query, "attempt", 0, attempts)) || attempts;
  const rank = Math.floor(numberIn(query, "node", 0, nodes - 1));
  return (
    <Log run={run.id} attempt={attempt} rank={rank} isFinal={isFinished(run.state)}>
      {attempts > 1 && (
        <Choice
          label="Attempt"
          name="attempt"
          options={[["", "latest"], ...numbers(1, attempts)]}
        />
      )}
      {nodes > 1 && <Choice label="Node" name="node" options={numbers(0, nodes)} fallback="0" />}
    </Log>
  );
}

const tabs = [
  { name: "", title: "Curves", Tab: ({ run }: { run: FullRun }) => <Curves runs={[run]} /> },
  { name: "log", title: "Log", Tab: RunLog },
  { name: "telemetry", title: "Telemetry", Tab: Telemetry },
  { name: "artifacts", title: "Artifacts", Tab: Artifacts },
  { name: "fingerprint", title: "Fingerprint", Tab: Fingerprint },
  { name: "details", title: "Details", Tab: Details },
] as const;

function Summary({ run }: { run: FullRun }) {
  const live = useLive(run.id, () => get<Explanation>("explain", { a: run.id }), {
    isFinal: isFinished(run.state),
    paceMs: 5000,
  });
  const findings = (!live.isStale && live.data?.findings) || [];
  const warnings = run.warnings.filter(
    (_, index) => !findings.some(({ cause }) => cause === run.warning_codes[index]),
  );
  return (
    <>
      <div class="title">
        <h1 title={run.name}>{run.name}</h1>
        <span class="id">{run.id}</span>
        <State state={run.state} />
        <RunActions run={run} />
      </div>
      <div class="summary">
        <Facts
          facts={[
            ["Group", run.group && <a href={link("/runs", { group: run.group })}>{run.group}</a>],
            ["Provider", run.provider],
            ["Started", moment(run.started_at)],
            ["Cost", cost(run.cost)],
            ["Duration", duration(run.duration)],
          ]}
        />
        <code title={commandLine(run.command)}>{commandLine(run.command)}</code>
      </div>
      {run.reason && (
        <Notice kind={["failed", "lost"].includes(run.state) ? "error" : "note"}>
          {run.reason}
        </Notice>
      )}
      {warnings.map((warning) => (
        <Notice key={warning}>{warning}</Notice>
      ))}
      {findings.length > 0 && (
        <Panel title="Findings">
          <Findings findings={findings} />
        </Panel>
      )}
    </>
  );
}

export function RunView({ reference }: { reference: string }) {
  const query = useQuery();
  const live = useLive(reference, () => get<FullRun>(runRoute(reference)), { ticks: true });
  const run = live.data;
  useTitle(run ? `${run.name} ${run.id}` : reference);
  if (live.error?.status === 404) {
    return (
      <Empty title="No such run" command="jobctl list">
        {live.error.message}
      </Empty>
    );
  }
  if (!run) return <Pending of={live} />;
  const current = tabs.find(({ name }) => name === query.get("tab")) ?? tabs[0];
  return (
    <>
      <Summary run={run} />
      <nav class="tabs" aria-label="Parts of the run">
        {tabs.map(({ name, title }) => (
          <a
            key={name}
            href={link(address.value.href, { tab: name, page: null })}
            aria-current={name === current.name ? "page" : undefined}
          >
            {title}
          </a>
        ))}
      </nav>
      <current.Tab key={run.id} run={run} />
    </>
  );
}
