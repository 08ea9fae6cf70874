import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { useSignal } from "../app/signal";
import { theme } from "../app/theme";
import { chartHeight, type Picture, plotOptions, xText, yText } from "./options";
import { align, colourName, type Line, paletteSize, type Range, toLogScale } from "./series";

export function Swatch({
  colour,
  look,
  isDashed = colour >= paletteSize,
}: Pick<Line, "colour" | "look"> & { isDashed?: boolean }) {
  const kind = look ?? (isDashed ? "dashed" : "");
  return <span class={`swatch ${kind}`} style={{ color: `var(${colourName(colour)})` }} />;
}

interface Reading {
  isOnLeft: boolean;
  x: number;
  values: { line: Line; x: number; text: string }[];
}

function readingAt(plot: uPlot, picture: Picture): Reading | null {
  const { idx, idxs, left = -1 } = plot.cursor;
  if (typeof idx !== "number" || left < 0) return null;
  const values = picture.lines.flatMap((line, index) => {
    const at = idxs?.[index + 1] ?? idx;
    const y = plot.data[index + 1]?.[at];
    const isElsewhere = (line.look === "dots" || line.look === "rings") && at !== idx;
    if (line.look === "faint" || y === undefined || isElsewhere) return [];
    return [{ line, x: plot.data[0][at] ?? 0, text: y === null ? "–" : yText(picture, y) }];
  });
  return { isOnLeft: left > plot.over.clientWidth / 2, x: plot.data[0][idx] ?? 0, values };
}

function Tooltip({ reading, xKind }: { reading: Reading; xKind: Picture["xKind"] }) {
  return (
    <div class={reading.isOnLeft ? "tooltip left" : "tooltip"}>
      <div class="muted">{xText(xKind, reading.x)}</div>
      {reading.values.map(({ line, x, text }) => (
        <div key={line.label}>
          <Swatch colour={line.colour} look={line.look} />
          <bdi>{line.label}</bdi>
          {x !== reading.x && <span class="muted">{xText(xKind, x)}</span>}
          <strong>{text}</strong>
        </div>
      ))}
    </div>
  );
}

function rangeAfterKey(key: string, [from, to]: Range): Range | null | undefined {
  const quarter = (to - from) / 4;
  const ranges: Record<string, Range | null> = {
    "+": [from + quarter, to - quarter],
    "=": [from + quarter, to - quarter],
    "-": [from - 2 * quarter, to + 2 * quarter],
    ArrowLeft: [from - quarter, to - quarter],
    ArrowRight: [from + quarter, to + quarter],
    "0": null,
  };
  return ranges[key];
}

export function Chart(props: Picture & { label: string }) {
  const { lines, isLog, xKind, zoom, onZoom } = props;
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>();
  const picture = useRef(props);
  picture.current = props;
  const [reading, setReading] = useState<Reading | null>(null);
  const data = useMemo(() => align(isLog ? lines.map(toLogScale) : lines), [lines, isLog]);
  const looks = lines.map((line) => [line.colour, line.look]);
  const shape = JSON.stringify([useSignal(theme), isLog, xKind, looks]);

  useLayoutEffect(() => {
    const element = box.current;
    if (!element) return;
    const onCursor = (moved: uPlot) => setReading(readingAt(moved, picture.current));
    const made = new uPlot(
      plotOptions(() => picture.current, element.clientWidth, onCursor),
      data,
      element,
    );
    plot.current = made;
    const resizes = new ResizeObserver(() => {
      if (made.width !== element.clientWidth)
        made.setSize({ width: element.clientWidth, height: chartHeight });
    });
    resizes.observe(element);
    return () => {
      resizes.disconnect();
      made.destroy();
    };
  }, [shape]);

  useLayoutEffect(() => plot.current?.setData(data), [data, zoom?.[0], zoom?.[1], props.mark?.x]);

  const onKeyDown = (event: KeyboardEvent) => {
    const { min = 0, max = 1 } = plot.current?.scales.x ?? {};
    const range = rangeAfterKey(event.key, zoom ?? [min, max]);
    if (range === undefined || !onZoom || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    onZoom(range);
  };

  return (
    <div
      class="chart"
      role="application"
      aria-roledescription="chart"
      aria-label={props.label}
      tabIndex={onZoom && 0}
      onKeyDown={onKeyDown}
    >
      <div ref={box} style={{ height: `${chartHeight}px` }} />
      {reading && <Tooltip reading={reading} xKind={xKind} />}
    </div>
  );
}
