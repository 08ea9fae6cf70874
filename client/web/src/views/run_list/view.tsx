import { useRef } from "preact/hooks";
import { get, getRuns } from "../../api/client";
import { useLive } from "../../api/live";
import { type Names, type Provider, type Run, runStates } from "../../api/types";
import { link, setQuery, useQuery, useTitle } from "../../app/address";
import { plural } from "../../app/format";
import { Empty, Pending } from "../../parts/basics";
import { Choice, Filter, Pager, pageIn, useSettled } from "../../parts/controls";
import { cancelRuns } from "../../parts/run_actions";
import { idOf, runColumn, runColumns } from "../../parts/run_columns";
import { type Column, sortingIn, Table } from "../../parts/table";
import { ColumnMenu, defaultColumns } from "./columns";

const pageSize = 100;
// They live in the URL, whose length the daemon limits.
const mostChosen = 200;

function choiceColumn(runs: Run[], chosen: string[]): Column<Run> {
  const choose = (ids: string[], isOn: boolean) => {
    const others = chosen.filter((id) => !ids.includes(id));
    setQuery({ run: isOn ? [...others, ...ids].slice(-mostChosen) : others });
  };
  const box = (label: string, ids: string[]) => {
    const isOn = ids.every((id) => chosen.includes(id));
    return (
      <input
        type="checkbox"
        aria-label={label}
        checked={isOn}
        onChange={() => choose(ids, !isOn)}
      />
    );
  };
  return {
    key: "chosen",
    title: "Choose",
    width: 36,
    heading: box("Choose all on this page", runs.map(idOf)),
    cell: (run) => box(`Choose ${run.id}`, [run.id]),
  };
}

function Chosen({ runs }: { runs: string[] }) {
  if (runs.length === 0) return null;
  return (
    <span class="tools">
      <span class="muted">{runs.length} chosen</span>
      <button type="button" onClick={() => setQuery({ run: null })}>
        Clear
      </button>
      <button type="button" onClick={() => cancelRuns(runs, plural(runs.length, "run"))}>
        Cancel runs
      </button>
      <a class="button primary" href={link("/compare", { run: runs })}>
        Compare
      </a>
    </span>
  );
}

export function RunsView() {
  useTitle("Runs");
  const query = useQuery();
  const group = query.get("group");
  const filters = {
    q: useSettled(query.get("q")),
    group,
    state: query.get("state"),
    provider: query.get("provider"),
  };
  const sorting = sortingIn(query, { sort: "submitted_at", order: "desc" });
  const wanted = {
    ...filters,
    ...sorting,
    limit: pageSize,
    offset: (pageIn(query) - 1) * pageSize,
  };
  const live = useLive(wanted, () => getRuns(wanted), { paceMs: 1000, ticks: true });
  const names = useLive([group], () => get<Names>("columns", { group }), { paceMs: 5000 }).data;

  const providers = useLive("providers", () => get<Provider[]>("providers", { quick: true }), {
    isFinal: true,
  }).data;

  // Settled by the group's first answer with metrics, so that later ones move no column.
  const defaults = useRef({ group, keys: defaultColumns([]), isSettled: false });
  const runs = live.data?.runs ?? [];
  if (
    runs.length &&
    !live.isStale &&
    (!defaults.current.isSettled || defaults.current.group !== group)
  ) {
    const keys = defaultColumns(runs);
    defaults.current = { group, keys, isSettled: keys.some((key) => key.startsWith("metrics.")) };
  }
  const keys = query.has("col")
    ? [...new Set(query.getAll("col"))].filter((key) => key !== "name")
    : defaults.current.keys;
  const chosen = query.getAll("run");
  const columns = [
    choiceColumn(runs, chosen),
    runColumns.name,
    ...keys.flatMap((key) => runColumn(key) ?? []),
  ];
  const isFiltered = Object.values(filters).some(Boolean);

  return (
    <>
      <div class="title">
        <h1>Runs</h1>
        <Chosen runs={chosen} />
      </div>
      <div class="toolbar">
        <Filter label="Filter runs" name="q" hint="Filter: resnet lr=0.01 val_acc>0.9" />
        <Choice label="State" name="state" options={[["", "any"], ...runStates]} />
        <Choice label="Group" name="group" options={[["", "any"], ...(names?.groups ?? [])]} />
        <Choice
          label="Provider"
          name="provider"
          options={[["", "any"], ...(providers ?? []).map(({ name }) => name)]}
        />
        <span class="tools">
          {live.data && <Pager total={live.data.total} pageSize={pageSize} />}
          <ColumnMenu names={names} shown={keys} />
        </span>
      </div>
      {!live.data && <Pending of={live} />}
      {runs.length > 0 && (
        <div class="panel tall" aria-busy={live.isStale}>
          <Table
            label="Runs"
            columns={columns}
            rows={runs}
            keyOf={idOf}
            sorting={sorting}
            isMarked={(run) => chosen.includes(run.id)}
          />
        </div>
      )}
      {live.data?.total === 0 &&
        (isFiltered ? (
          <Empty title="No run matches">
            A word is a part of an id, name or group, or a test such as <code>lr=0.01</code> or{" "}
            <code>loss&lt;0.5</code>. <a href="/runs">Show all runs</a>
          </Empty>
        ) : (
          <Empty title="No runs yet" command="jobctl submit -- python3 train.py --lr 0.01">
            Each run gets a row here, with the params of its command and the metrics that it prints.
          </Empty>
        ))}
    </>
  );
}
