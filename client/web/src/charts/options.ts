import uPlot from "uplot";
import { count, duration, figure } from "../app/format";
import { colourName, type Line, logTicks, paletteSize, type Range } from "./series";

export interface Picture {
  lines: Line[];
  xKind: "step" | "time";
  isLog?: boolean;
  /** The range that the y axis covers at least. */
  yCovers?: Range;
  formatY?: (value: number) => string;
  /** An upright line, with words. */
  mark?: { x: number; label: string };
  zoom?: Range | null;
  onZoom?: (range: Range | null) => void;
}

export const chartHeight = 260;

function cssValue(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(name);
}

function seriesOf(line: Line): uPlot.Series {
  const stroke = cssValue(colourName(line.colour));
  const dash = line.colour >= paletteSize ? [6, 4] : undefined;
  if (line.look === "faint") return { stroke, alpha: 0.22, width: 1, points: { show: false } };
  if (line.look === "steps") {
    return {
      stroke,
      width: 2,
      paths: uPlot.paths.stepped?.({ align: 1 }),
      points: { show: false },
    };
  }
  if (line.look) {
    const fill = line.look === "dots" ? stroke : cssValue("--surface");
    return { stroke, paths: () => null, points: { show: true, size: 7, width: 1.25, fill } };
  }
  const isSparse = (plot: uPlot, index: number) =>
    (plot.data[index] as unknown[]).filter((y) => typeof y === "number").length <= 12;
  return { stroke, dash, width: 1.5, points: { show: isSparse, size: 5, fill: stroke } };
}

function nearestPoint(plot: uPlot, series: number, index: number): number {
  const values = plot.data[series] ?? [];
  for (let distance = 0; distance < values.length; distance++) {
    if (values[index - distance] !== undefined) return index - distance;
    if (values[index + distance] !== undefined) return index + distance;
  }
  return index;
}

const compact = new Intl.NumberFormat("en-US", {
  notation: "compact",
  maximumSignificantDigits: 7,
});
const timeSteps = [0.01, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30].concat(
  [1, 2, 5, 10, 15, 30].map((minutes) => minutes * 60),
  [1, 2, 3, 6, 12, 24, 48, 120, 240, 720, 2400].map((hours) => hours * 3600),
);

function timeTicks(ticks: number[], step: number): string[] {
  const isFine = step < 1 || (step < 60 && (ticks.at(-1) ?? 0) >= 3600);
  return ticks.map((tick) =>
    isFine ? `${figure(tick, 8)}s` : duration(tick).replace(/\.0(?=s)| 00.$/, ""),
  );
}

export function xText(kind: Picture["xKind"], x: number): string {
  return kind === "time" ? duration(x) : `step ${count(x)}`;
}

export function yText(picture: Picture, plotted: number, digits = 5): string {
  const value = picture.isLog ? 10 ** plotted : plotted;
  return picture.formatY?.(value) ?? figure(value, digits);
}

/** One width for all usual labels, so that the plot rarely shifts, and more for long ones. */
function axisWidth(labels: string[]): number {
  return Math.max(60, ...labels.map((label) => 7 * label.length + 12));
}

function axesOf(current: () => Picture): uPlot.Axis[] {
  const shared: uPlot.Axis = {
    stroke: cssValue("--muted"),
    font: `11px ${cssValue("--sans")}`,
    grid: { stroke: cssValue("--grid"), width: 1 },
    ticks: { show: false },
  };
  const x: uPlot.Axis =
    current().xKind === "time"
      ? { incrs: timeSteps, values: (_plot, ticks, _axis, _space, step) => timeTicks(ticks, step) }
      : {
          values: (_plot, ticks) =>
            ticks.map((tick) => (Number.isInteger(tick) ? compact.format(tick) : "")),
        };
  const y: uPlot.Axis = {
    values: (_plot, ticks) => ticks.map((tick) => yText(current(), tick, 6)),
  };
  if (current().isLog) y.splits = (_plot, _axis, low, high) => logTicks(low, high);
  return [
    { ...shared, ...x, size: 26, space: 76 },
    { ...shared, ...y, size: (_plot, labels) => axisWidth(labels ?? []), space: 32 },
  ];
}

function padded(low: number | null, high: number | null, share: number): Range {
  if (low === null || high === null) return [0, 1];
  const isFlat = high - low <= Math.abs(high) * 1e-9;
  const margin = isFlat ? Math.abs(high) * 0.05 || 1 : (high - low) * share;
  return [low - margin, high + margin];
}

function placeMark(plot: uPlot, mark: Picture["mark"]): void {
  plot.over.querySelector(".mark")?.remove();
  const { min, max } = plot.scales.x ?? {};
  if (!mark || min === undefined || max === undefined || mark.x < min || mark.x > max) return;
  const share = (mark.x - min) / (max - min);
  const line = plot.over.appendChild(document.createElement("div"));
  line.className = share > 0.6 ? "mark late" : "mark";
  line.style.left = `${100 * share}%`;
  line.appendChild(document.createElement("span")).textContent = mark.label;
}

/** `current` gives the latest picture, since a plot outlives many. */
export function plotOptions(
  current: () => Picture,
  width: number,
  onCursor: (plot: uPlot) => void,
): uPlot.Options {
  const yRange = (_plot: uPlot, low: number | null, high: number | null): Range => {
    const [least, most] = current().yCovers ?? [];
    if (least === undefined || most === undefined) return padded(low, high, 0.06);
    return [Math.min(least, low ?? least), Math.max(most, (high ?? 0) * 1.05) || 1];
  };
  const zoomToSelection = (plot: uPlot) => {
    const { left, width: selected } = plot.select;
    if (selected < 4) return;
    current().onZoom?.([plot.posToVal(left, "x"), plot.posToVal(left + selected, "x")]);
    plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
  };
  return {
    width,
    height: chartHeight,
    padding: [8, 20, 0, 0],
    legend: { show: false },
    series: [{}, ...current().lines.map(seriesOf)],
    axes: axesOf(current),
    scales: {
      // With no margin at all, uPlot scales y to only the first of the points that share the last x.
      x: { time: false, range: (_plot, low, high) => current().zoom ?? padded(low, high, 1e-9) },
      y: { range: yRange },
    },
    cursor: {
      y: false,
      drag: { x: Boolean(current().onZoom), y: false, setScale: false },
      dataIdx: nearestPoint,
      bind: {
        dblclick: () => () => {
          current().onZoom?.(null);
          return null;
        },
      },
    },
    hooks: {
      setSelect: [zoomToSelection],
      setCursor: [onCursor],
      draw: [(plot) => placeMark(plot, current().mark)],
    },
  };
}
