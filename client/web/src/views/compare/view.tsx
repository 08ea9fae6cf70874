import { get, Refusal, runRoute } from "../../api/client";
import { type Live, useLive } from "../../api/live";
import { isFinished, type Run } from "../../api/types";
import { setQuery, useQuery, useTitle } from "../../app/address";
import { byInterest, namesIn, varyingNames } from "../../app/format";
import { Swatch } from "../../charts/chart";
import { Curves } from "../../charts/curves";
import { Empty, Notice, Pending } from "../../parts/basics";
import { idOf, runColumn, runColumns } from "../../parts/run_columns";
import { type Column, Table } from "../../parts/table";
import { RunAdder } from "./adder";
import { Differences } from "./differences";
import { Explained, useExplanation } from "./explanation";

/** A run as the URL names it, which may be by its name. */
type Chosen = Run & { reference: string };

/** `known` saves asking again for runs that have finished. */
async function loadRuns(references: string[], known: Chosen[]) {
  const missing: string[] = [];
  const load = (reference: string): Promise<Chosen[]> =>
    get<Run>(runRoute(reference)).then(
      (run) => [{ ...run, reference }],
      (error) => {
        if (!(error instanceof Refusal && error.status === 404)) throw error;
        missing.push(reference);
        return [];
      },
    );
  const settled = (id: string) =>
    known.find((run) => run.reference === id && run.id === id && isFinished(run.state));
  const runs = await Promise.all(references.map(async (one) => settled(one) ?? load(one)));
  return { runs: runs.flat(), missing };
}

function Legend({ runs, remove }: { runs: Chosen[]; remove: (references: string[]) => void }) {
  const keys = [
    ...varyingNames(runs.map((run) => run.params))
      .slice(0, 8)
      .map((name) => `params.${name}`),
    ...byInterest(namesIn(runs.map((run) => run.metrics)))
      .slice(0, 4)
      .map((name) => `metrics.${name}`),
  ];
  const line = (index: number) => (
    <span class="field">
      <Swatch colour={index} />
      {runs.length === 2 && "AB"[index]}
    </span>
  );
  const columns: Column<Chosen>[] = [
    { key: "line", title: "Line", width: 60, cell: (run) => line(runs.indexOf(run)) },
    runColumns.name,
    runColumns.state,
    runColumns.duration,
    ...keys.flatMap((key) => runColumn(key) ?? []),
    {
      key: "remove",
      title: "Remove",
      heading: <span class="unseen">Remove</span>,
      width: 48,
      cell: (run) => (
        <button
          type="button"
          class="icon"
          aria-label={`Leave out ${run.id}`}
          title="Leave out"
          onClick={() => remove([run.reference])}
        >
          ×
        </button>
      ),
    },
  ];
  return (
    <div class="panel short">
      <Table label="Compared runs" columns={columns} rows={runs} keyOf={idOf} />
    </div>
  );
}

function Comparison({ references }: { references: string[] }) {
  const live: Live<{ runs: Chosen[]; missing: string[] }> = useLive(
    references,
    () => loadRuns(references, live.data?.runs ?? []),
    { paceMs: 1000 },
  );
  const [a, b] = live.data?.runs.length === 2 ? live.data.runs : [];
  const explanation = useExplanation(a, b);
  if (!live.data) return <Pending of={live} />;
  const { runs, missing } = live.data;
  const remove = (gone: string[]) =>
    setQuery({ run: references.filter((one) => !gone.includes(one)) });
  return (
    <>
      {missing.length > 0 && (
        <Notice>
          There is no run {missing.join(", ")}.{" "}
          <button type="button" onClick={() => remove(missing)}>
            Leave out
          </button>
        </Notice>
      )}
      {a && b && <Explained a={a} b={b} live={explanation} />}
      {runs.length > 0 && <Legend runs={runs} remove={remove} />}
      {runs.length > 0 && <Curves runs={runs} parting={explanation.data?.first_divergence} />}
      {a && b && <Differences a={a} b={b} />}
    </>
  );
}

export function CompareView() {
  useTitle("Compare");
  const references = [...new Set(useQuery().getAll("run"))].filter(Boolean);
  return (
    <>
      <div class="title">
        <h1>Compare</h1>
        <span class="tools">
          <RunAdder chosen={references} />
        </span>
      </div>
      {references.length ? (
        <Comparison references={references} />
      ) : (
        <Empty
          title="No runs chosen"
          command="jobctl submit --grid lr=0.1,0.01 -- python3 train.py"
        >
          Add runs above, or tick them under <a href="/runs">Runs</a>. Their curves are overlaid,
          and of two you also see all that differs. To make two:
        </Empty>
      )}
    </>
  );
}
