import type { ComponentChildren } from "preact";
import type { Live } from "../api/live";
import { runLink } from "../app/address";

type Children = { children?: ComponentChildren };

const stateMarks: Record<string, string> = {
  queued: "M6 1.5a4.5 4.5 0 1 0 0 9a4.5 4.5 0 0 0 0-9M6 3.8V6l1.5 1",
  starting: "M3.5 2l6 4l-6 4z",
  running: "M3.5 2l6 4l-6 4z",
  succeeded: "M2 6.5l2.7 2.7L10 3",
  failed: "M2.5 2.5l7 7M9.5 2.5l-7 7",
  cancelled: "M6 1.5a4.5 4.5 0 1 0 0 9a4.5 4.5 0 0 0 0-9M3 9l6-6",
  stopped: "M2.5 2.5h7v7h-7z",
  paused: "M4 2.5v7M8 2.5v7",
  lost: "M6 2v5M6 9.8v.2",
};

export function State({ state }: { state: string }) {
  return (
    <span class={`state ${state}`}>
      <svg viewBox="0 0 12 12" aria-hidden="true">
        <path d={stateMarks[state]} />
      </svg>
      {state}
    </span>
  );
}

export function RunName({ run }: { run: { id: string; name: string } }) {
  return (
    <a class="run-name" href={runLink(run.id)} title={run.name}>
      <bdi>{run.name}</bdi> <span class="id">{run.id}</span>
    </a>
  );
}

export function Panel(
  props: Children & { title: string; note?: string; tools?: ComponentChildren },
) {
  return (
    <section class="panel" aria-label={props.title}>
      <div class="panel-head">
        <h2>{props.title}</h2>
        <span class="muted">{props.note}</span>
        <span class="tools">{props.tools}</span>
      </div>
      {props.children}
    </section>
  );
}

export function Empty({
  title,
  command,
  children,
}: Children & { title: string; command?: string }) {
  return (
    <div class="empty">
      <h2>{title}</h2>
      <p>{typeof children === "string" ? <Prose text={children} /> : children}</p>
      {command && <pre class="command">{command}</pre>}
    </div>
  );
}

/** A sentence of the daemon's, which puts commands between backticks. */
export function Prose({ text }: { text: string }) {
  const parts = text.split(/`([^`]+)`/);
  return <>{parts.map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}</>;
}

export function Notice({
  children,
  kind = "warning",
}: Children & { kind?: "warning" | "error" | "note" }) {
  return (
    <p class={`notice ${kind}`}>
      <strong>{kind}</strong>
      <span>{typeof children === "string" ? <Prose text={children} /> : children}</span>
    </p>
  );
}

/** What stands in for an answer that has not come, or was an error. */
export function Pending({ of }: { of: Live<unknown> }) {
  return of.error ? (
    <Notice kind="error">{of.error.message}</Notice>
  ) : (
    <p class="loading">Loading…</p>
  );
}

export function Stat({ label, note, children }: Children & { label: string; note?: string }) {
  return (
    <div class="stat">
      <dt>{label}</dt>
      <dd>{children === "" ? "–" : children}</dd>
      <dd class="muted" title={note}>
        {note}
      </dd>
    </div>
  );
}

export function Meter({ label, share, text }: { label: string; share: number; text: string }) {
  return (
    <div class="meter">
      <span title={label}>{label}</span>
      <span class="track">
        <span style={{ width: `${100 * Math.min(1, share || 0)}%` }} />
      </span>
      <span>{text}</span>
    </div>
  );
}

export function Facts({ facts }: { facts: [string, ComponentChildren][] }) {
  return (
    <dl class="facts">
      {facts
        .filter(([, value]) => value !== "" && value !== null)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}
