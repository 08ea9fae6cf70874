import { get } from "../../api/client";
import { type Live, useLive } from "../../api/live";
import { type Explanation, isFinished, type Run } from "../../api/types";
import { useQuery } from "../../app/address";
import { byInterest, namesIn } from "../../app/format";
import { Panel, Pending, Prose } from "../../parts/basics";
import { Choice } from "../../parts/controls";
import { Findings } from "../../parts/findings";
import { SpeedSplit } from "./speed";

function sharedMetrics(a: Run, b: Run): string[] {
  return byInterest(namesIn([a.metrics]).filter((name) => Object.hasOwn(b.metrics, name)));
}

/** Nothing is loaded without both runs, and an answer about other runs is never given. */
export function useExplanation(a?: Run, b?: Run): Live<Explanation> {
  const chosen = useQuery().get("explain") ?? "";
  const metric = a && b && sharedMetrics(a, b).includes(chosen) ? chosen : null;
  const wanted = { a: a?.id, b: b?.id, metric };
  const live = useLive(a && b ? wanted : null, () => get<Explanation>("explain", wanted), {
    isFinal: [a, b].every((run) => run && isFinished(run.state)),
    paceMs: 5000,
  });
  return live.isStale ? { isStale: true } : live;
}

function Unknown({ unknown }: Pick<Explanation, "unknown">) {
  return unknown.length === 0 ? null : (
    <details class="unknown">
      <summary>Not recorded: {unknown.map(({ what }) => what).join("; ")}</summary>
      <ul>
        {unknown.map(({ what, runs, how }) => (
          <li key={what}>
            <strong>{what}</strong> <span class="id">{runs.join(" ")}</span> <Prose text={how} />
          </li>
        ))}
      </ul>
    </details>
  );
}

function Reasons({ verdict, findings, unknown }: Explanation) {
  return (
    <>
      <p class="verdict">
        <Prose text={verdict} />
      </p>
      <Findings findings={findings} opensFirst />
      <Unknown unknown={unknown} />
    </>
  );
}

export function Explained({ a, b, live }: { a: Run; b: Run; live: Live<Explanation> }) {
  const metrics = sharedMetrics(a, b);
  const choice = metrics.length > 1 && (
    <Choice label="Judge by" name="explain" options={[["", "the main metric"], ...metrics]} />
  );
  return (
    <div class="explained">
      <Panel title="Explanation" note={`A is ${a.id}, B is ${b.id}`} tools={choice}>
        {live.data ? <Reasons {...live.data} /> : <Pending of={live} />}
      </Panel>
      {live.data?.speed && <SpeedSplit speed={live.data.speed} />}
    </div>
  );
}
