import { get, getRuns, post, type RunPage } from "../../api/client";
import { useLive } from "../../api/live";
import {
  isFinished,
  type Provider,
  type Run,
  runStates,
  type Spending,
  type Status,
} from "../../api/types";
import { link, useTitle } from "../../app/address";
import { byInterest, cost, count, figure, own, plural } from "../../app/format";
import { Empty, Notice, Panel, Pending, Stat } from "../../parts/basics";
import { actionsColumn, idOf, runColumns } from "../../parts/run_columns";
import { type Column, Table } from "../../parts/table";
import { perform } from "../../parts/toast";
import { inShownOrder, ProviderPanel } from "./providers";

// The same widths in all three lists, so that their columns line up.
const { state, duration, submitted_at, ended_at } = runColumns;
const name = { ...runColumns.name, width: 260, grows: false };
const reason = { ...runColumns.reason, wraps: true };
const provider = { ...runColumns.provider, width: ended_at.width };
const priority = { ...runColumns.priority, width: duration.width };

const latest: Column<Run> = {
  key: "latest",
  title: "Latest",
  width: 240,
  grows: true,
  cell: (run) =>
    run.reason ??
    byInterest(Object.keys(run.metrics))
      .slice(0, 2)
      .map((metric) => `${metric} ${figure(own(run.metrics, metric))}`)
      .join(" · "),
};

const activeStates = "starting,running";
const endStates = runStates.filter(isFinished).join(",");

async function loadQueue() {
  const [status, providers, active, waiting, ended] = await Promise.all([
    get<Status>("status"),
    get<Provider[]>("providers", { quick: true }),
    getRuns({ state: activeStates, sort: "submitted_at", order: "asc", limit: 200 }),
    getRuns({ state: "queued", sort: "priority", order: "desc", limit: 25 }),
    getRuns({ state: endStates, sort: "ended_at", order: "desc", limit: 8 }),
  ]);
  return { status, providers, active, waiting, ended };
}

function setPaused(isPaused: boolean) {
  return perform(async () => {
    await post(isPaused ? "pause" : "resume");
    return isPaused ? "Nothing new starts; running jobs go on." : "The queue goes on.";
  });
}

interface ListProps {
  title: string;
  page: RunPage;
  columns: Column<Run>[];
  states: string;
  nothing: string;
}

function RunList({ title, page, columns, states, nothing }: ListProps) {
  const all = page.total > page.runs.length && (
    <a href={link("/runs", { state: states })}>Show all</a>
  );
  return (
    <Panel title={title} note={count(page.total)} tools={all}>
      {page.total ? (
        <Table label={title} columns={[...columns, actionsColumn]} rows={page.runs} keyOf={idOf} />
      ) : (
        <p class="nothing">{nothing}</p>
      )}
    </Panel>
  );
}

export function QueueView() {
  useTitle("Queue");
  const live = useLive("queue", loadQueue, { ticks: true });
  const spending = useLive("spending", () => get<Spending>("spending"), {
    ticks: true,
    paceMs: 2000,
  }).data;
  if (!live.data) return <Pending of={live} />;
  const { status, providers, active, waiting, ended } = live.data;
  const cards = providers.flatMap((one) => one.gpus ?? []);
  const free = cards.filter((card) => card.booked === 0 && !card.busy);
  const unpriced = spending?.unknown_runs
    ? `${plural(spending.unknown_runs, "run")} unpriced`
    : "estimated";
  return (
    <>
      <div class="title">
        <h1>Queue</h1>
        {status.paused && <span class="tag warning">paused: nothing new starts</span>}
        <span class="tools">
          <button type="button" onClick={() => setPaused(!status.paused)}>
            {status.paused ? "Resume the queue" : "Pause the queue"}
          </button>
        </span>
      </div>
      {status.problem && <Notice kind="error">{status.problem}</Notice>}
      <dl class="stats">
        <Stat label="Running">{count(active.total)}</Stat>
        <Stat label="Waiting">{count(waiting.total)}</Stat>
        <Stat label="Free GPUs">{cards.length ? `${free.length} of ${cards.length}` : ""}</Stat>
        <Stat label="Spent in 24 h">{cost(spending?.last_24h)}</Stat>
        <Stat label="Spent in all" note={unpriced}>
          {cost(spending?.total)}
        </Stat>
      </dl>
      <div class="providers">
        {inShownOrder(providers).map((one) => (
          <ProviderPanel
            key={one.name}
            provider={one}
            active={active.runs}
            spent={own(spending?.by_provider ?? {}, one.name)}
          />
        ))}
      </div>
      {active.total + waiting.total + ended.total === 0 ? (
        <Empty
          title="Nothing has been submitted"
          command="jobctl submit -- python3 train.py --lr 0.01"
        >
          In your project's folder, put this in front of your usual command. The run appears here at
          once.
        </Empty>
      ) : (
        <>
          <RunList
            title="Running"
            page={active}
            states={activeStates}
            nothing="Nothing runs."
            columns={[name, state, latest, provider, duration]}
          />
          <RunList
            title="Waiting"
            page={waiting}
            states="queued"
            nothing="Nothing waits."
            columns={[name, state, reason, submitted_at, priority]}
          />
          <RunList
            title="Finished"
            page={ended}
            states={endStates}
            nothing="Nothing has finished."
            columns={[name, state, latest, ended_at, duration]}
          />
        </>
      )}
    </>
  );
}
