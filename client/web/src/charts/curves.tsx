import type { RefObject } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { get, type Query, runRoute } from "../api/client";
import { useLive } from "../api/live";
import { type Curve, type Explanation, isFinished, type Run } from "../api/types";
import { numberIn, setQuery, useQuery } from "../app/address";
import { byInterest, count, figure, namesIn, own, plural } from "../app/format";
import { Empty, Notice } from "../parts/basics";
import { Choice, Filter, Switch } from "../parts/controls";
import { Chart } from "./chart";
import { type Line, parseRange, type Range, rangeText, smooth } from "./series";

const pointsPerCurve = 1000;
const mostSmoothing = 0.99;

function useIsOnScreen(element: RefObject<Element>): boolean {
  const [isOnScreen, setOnScreen] = useState(false);
  useEffect(() => {
    const observer = new IntersectionObserver(
      (entries) => setOnScreen(entries.at(-1)?.isIntersecting ?? false),
      { rootMargin: "300px" },
    );
    if (element.current) observer.observe(element.current);
    return () => observer.disconnect();
  }, [element]);
  return isOnScreen;
}

/** Of the runs that have the metric. A finished run's curve is fetched once for each range. */
function useCurves(runs: Run[], metric: string, query: Query, isWanted: boolean) {
  const finished = useMemo(() => new Map<string, Curve>(), [JSON.stringify(query)]);
  const having = runs.filter((run) => Object.hasOwn(run.metrics, metric));
  const load = async (run: Run) => {
    const curve = finished.get(run.id) ??
      own(await get<Record<string, Curve>>(runRoute(run.id, "curves"), query), metric) ?? {
        x: [],
        y: [],
        count: 0,
      };
    if (isFinished(run.state)) finished.set(run.id, curve);
    const label = runs.length > 1 ? `${run.name} ${run.id}` : metric;
    return { ...curve, label, colour: runs.indexOf(run) };
  };
  const key = [query, runs.map((run) => [run.id, isFinished(run.state), having.includes(run)])];
  return useLive(isWanted ? key : null, () => Promise.all(having.map(load)), {
    paceMs: 1000,
    isFinal: having.every((run) => isFinished(run.state)),
  });
}

interface CurvesProps {
  runs: Run[];
  parting?: Explanation["first_divergence"];
}

function MetricChart({ runs, metric, parting }: CurvesProps & { metric: string }) {
  const query = useQuery();
  const xKind = query.get("x") === "time" ? "time" : "step";
  const zoomName = `${xKind}.${metric}`;
  const zoom = parseRange(query.get(zoomName));
  const weight = numberIn(query, "smooth", 0, mostSmoothing);
  const card = useRef<HTMLElement>(null);
  const wanted = { name: metric, x: xKind, points: pointsPerCurve, from: zoom?.[0], to: zoom?.[1] };
  const { data: curves, error } = useCurves(runs, metric, wanted, useIsOnScreen(card));

  const lines = useMemo((): Line[] => {
    if (!curves || !weight) return curves ?? [];
    return [
      ...curves.map((curve): Line => ({ ...curve, look: "faint" })),
      ...curves.map((curve) => ({ ...curve, y: smooth(curve.y, weight) })),
    ];
  }, [curves, weight]);

  const onZoom = (range: Range | null) => setQuery({ [zoomName]: rangeText(range) });
  const total = curves?.reduce((sum, curve) => sum + curve.count, 0);
  const mark =
    parting?.metric === metric && xKind === "step"
      ? { x: parting.step, label: `they part at step ${count(parting.step)}` }
      : undefined;
  const [only] = runs.length === 1 ? runs : [];
  return (
    <figure class="panel" ref={card} aria-label={metric}>
      <figcaption class="panel-head">
        <h2 title={metric}>{metric}</h2>
        {only && <span>{figure(own(only.metrics, metric))}</span>}
        <span class="tools">
          {total !== undefined && <span class="muted">{plural(total, "point")}</span>}
          {zoom && (
            <button type="button" onClick={() => onZoom(null)}>
              Reset zoom
            </button>
          )}
        </span>
      </figcaption>
      {error && <Notice kind="error">{error.message}</Notice>}
      {curves ? (
        <Chart
          label={`${metric} by ${xKind}`}
          lines={lines}
          xKind={xKind}
          isLog={query.has("log")}
          mark={mark}
          zoom={zoom}
          onZoom={onZoom}
        />
      ) : (
        <div class="chart" />
      )}
    </figure>
  );
}

function Smoothing() {
  const weight = numberIn(useQuery(), "smooth", 0, mostSmoothing);
  return (
    <label class="field">
      Smoothing
      <input
        type="range"
        min={0}
        max={mostSmoothing}
        step={0.01}
        value={weight}
        onInput={({ currentTarget: { value } }) =>
          setQuery({ smooth: Number(value) ? value : null })
        }
      />
      <span aria-hidden="true">{weight.toFixed(2)}</span>
    </label>
  );
}

export function Curves({ runs, parting }: CurvesProps) {
  const filter = (useQuery().get("metrics") ?? "").toLowerCase();
  // A metric that turns up later goes last, so that no chart moves.
  const order = useRef<string[]>([]);
  const names = namesIn(runs.map((run) => run.metrics));
  order.current = [...new Set([...order.current, ...byInterest(names)])].filter((name) =>
    names.includes(name),
  );
  if (names.length === 0) {
    return (
      <Empty title="No metrics" command={'print(f"step={step} loss={loss}")'}>
        Curves come from what a script prints or writes for TensorBoard. One line is enough:
      </Empty>
    );
  }
  const shown = order.current.filter((name) => name.toLowerCase().includes(filter));
  return (
    <>
      <div class="toolbar">
        <Filter label="Filter metrics" name="metrics" />
        <Choice label="X axis" name="x" options={[["", "step"], "time"]} />
        <Smoothing />
        <Switch label="Log scale" name="log" />
        <span class="tools muted wide-only">Drag across a chart to zoom</span>
      </div>
      {shown.length === 0 && <Empty title="No metric matches">Change the filter.</Empty>}
      <div class="chart-grid">
        {shown.map((metric) => (
          <MetricChart key={metric} runs={runs} metric={metric} parting={parting} />
        ))}
      </div>
    </>
  );
}
