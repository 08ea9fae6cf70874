import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useMemo, useReducer, useRef, useState } from "preact/hooks";
import { apiUrl, runRoute } from "../api/client";
import { useLive } from "../api/live";
import { size } from "../app/format";
import { Notice } from "../parts/basics";
import { plainStyle } from "./style";
import type { LogLine, Span } from "./terminal";
import { LogWindow } from "./window";

// Preact skips a node that it has drawn before.
const drawn = new WeakMap<Span[], VNode>();

function lineNode({ offset, spans }: LogLine): VNode {
  const node = drawn.get(spans) ?? (
    <div key={offset} data-offset={offset}>
      {spans.map(({ text, style }) =>
        style === plainStyle ? text : <span style={style}>{text}</span>,
      )}
    </div>
  );
  drawn.set(spans, node);
  return node;
}

/** Returns what scrolls the topmost line in sight back to where it is now. */
function holdPlace(box: HTMLElement | null): () => void {
  const lines = [...(box?.children ?? [])] as HTMLElement[];
  const anchor = box && lines.find((line) => line.offsetTop >= box.scrollTop);
  if (!anchor) return () => {};
  const distance = anchor.offsetTop - box.scrollTop;
  return () => {
    if (anchor.isConnected) box.scrollTop = anchor.offsetTop - distance;
  };
}

interface LogProps {
  run: string;
  attempt: number;
  rank: number;
  isFinal: boolean;
  /** Controls for the toolbar. */
  children: ComponentChildren;
}

export function Log({ run, attempt, rank, isFinal, children }: LogProps) {
  const route = runRoute(run, "log");
  const log = useMemo(() => new LogWindow(route, { attempt, rank }), [route, attempt, rank]);
  const box = useRef<HTMLDivElement>(null);
  const [follows, setFollows] = useState(true);
  const [, redraw] = useReducer<number, void>((count) => count + 1, 0);
  const isMoving = useRef(false);
  const jumped = useRef(false);

  // Not a new component for each log, which would take the focus from the selector that chose it.
  useLayoutEffect(() => setFollows(true), [log]);

  const refresh = () =>
    log.inTurn(() => (follows || !log.isLoaded ? log.catchUp() : log.measure()));
  const { error } = useLive([attempt, rank, follows], refresh, { paceMs: 250, isFinal });

  const restorePlace = follows ? undefined : holdPlace(box.current);
  useLayoutEffect(() => {
    if (follows) box.current?.scrollTo({ top: box.current.scrollHeight });
    else if (jumped.current) box.current?.scrollTo({ top: 0 });
    else restorePlace?.();
    jumped.current = false;
  });

  const move = async (step: () => Promise<void>) => {
    isMoving.current = true;
    // A failure is for the next refresh or the banner to tell.
    await log.inTurn(step).catch(() => {});
    isMoving.current = false;
    redraw();
  };
  const jumpTo = (offset: number) => {
    setFollows(offset >= log.size);
    if (offset >= log.size) return;
    move(async () => {
      await log.showFrom(offset);
      jumped.current = true;
    });
  };
  const onScroll = () => {
    if (!box.current || isMoving.current || !log.isLoaded) return;
    const { scrollTop, scrollHeight, clientHeight } = box.current;
    const below = scrollHeight - scrollTop - clientHeight;
    const hasLater = log.end < log.size;
    setFollows(below < 8 && (follows || !hasLater));
    if (scrollTop > 0 && below < 400 && hasLater && !follows) move(() => log.showLater());
    else if (scrollTop < 400 && below >= 8 && log.start > 0) move(() => log.showEarlier());
  };

  const place = follows ? 1000 : Math.round((1000 * log.start) / Math.max(1, log.size));
  return (
    <>
      <div class="toolbar">
        {children}
        <label class="field">
          <input type="checkbox" checked={follows} onChange={() => setFollows(!follows)} />
          Follow
        </label>
        <button type="button" onClick={() => jumpTo(0)}>
          Start
        </button>
        <button
          type="button"
          disabled={log.start === 0}
          onClick={() => {
            setFollows(false);
            move(() => log.showEarlier());
          }}
        >
          Earlier
        </button>
        <button
          type="button"
          disabled={follows || log.end >= log.size}
          onClick={() => move(() => log.showLater())}
        >
          Later
        </button>
        <Position
          place={place}
          onChoose={(chosen) => jumpTo(Math.floor((chosen * log.size) / 1000))}
        />
        <span class="tools">
          <span class="muted">{size(log.size)}</span>
          <a class="button" href={apiUrl(route, { attempt, rank })} download={`${run}.log`}>
            Download
          </a>
        </span>
      </div>
      {error && <Notice kind="error">{error.message}</Notice>}
      <div
        class="log"
        role="log"
        aria-live="off"
        aria-label="Log"
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls by keyboard
        tabIndex={0}
        ref={box}
        onScroll={onScroll}
      >
        {log.isLoaded && log.size === 0 ? (
          <p class="muted">The job has printed nothing.</p>
        ) : (
          log.lines.map(lineNode)
        )}
      </div>
    </>
  );
}

function Position({ place, onChoose }: { place: number; onChoose: (place: number) => void }) {
  const input = useRef<HTMLInputElement>(null);
  // Not a `value` attribute: every refresh would take the thumb from the hand that drags it.
  useLayoutEffect(() => {
    if (input.current) input.current.valueAsNumber = place;
  }, [place]);
  return (
    <label class="field">
      Position
      <input
        ref={input}
        type="range"
        min={0}
        max={1000}
        onChange={(event) => onChoose(event.currentTarget.valueAsNumber)}
      />
    </label>
  );
}
