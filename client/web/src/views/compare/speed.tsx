import type { Phases, Speed } from "../../api/types";
import { duration, figure } from "../../app/format";

import { Prose } from "../../parts/basics";

const phaseNames: [keyof Phases, string][] = [
  ["queue", "queue"],
  ["startup", "start-up"],
  ["training", "training"],
];

const hardwareNotes = {
  probe: "The hardware's share comes from probes of both machines.",
  peak: "The hardware's share comes from the makers' peak figures.",
  same: "Both ran on the same kind of hardware.",
};

const percent = (share: number) => `${100 * share}%`;
const times = (ratio: number) => `${figure(ratio, ratio < 10 ? 2 : 3)}×`;
const total = (phases: Phases) => phaseNames.reduce((sum, [key]) => sum + (phases[key] ?? 0), 0);

function TimeBar({ run, phases, longest }: { run: string; phases: Phases; longest: number }) {
  const parts = phaseNames.flatMap(([key, name]) => {
    const seconds = phases[key];
    return seconds === null ? [] : [{ key, seconds, text: `${name} ${duration(seconds)}` }];
  });
  return (
    <div class="meter">
      <span>{run}</span>
      <span class="bar" role="img" aria-label={`${run}: ${parts.map((p) => p.text).join(", ")}`}>
        {parts.map(({ key, seconds, text }) => (
          <span key={key} class={key} title={text} style={{ width: percent(seconds / longest) }} />
        ))}
      </span>
      <span>{duration(total(phases))}</span>
    </div>
  );
}

/**
 * Ratios multiply, so the bars are logarithms, and the second starts where the first ends. It runs
 * backwards if the hardware accounts for more than the whole gap.
 */
function RatioBars({ hardware, unexplained }: { hardware: number; unexplained: number }) {
  const [middle, end] = [Math.log(hardware), Math.log(hardware * unexplained)];
  const [low, high] = [Math.min(0, middle, end), Math.max(0, middle, end)];
  const bar = (name: string, ratio: number, from: number, to: number) => (
    <div class="meter">
      <span>{name}</span>
      <span class="bar" role="img" aria-label={`${name}: ${times(ratio)}`}>
        <span
          class={name}
          style={{
            marginLeft: percent((Math.min(from, to) - low) / (high - low)),
            width: percent(Math.abs(to - from) / (high - low)),
          }}
        />
      </span>
      <span>{times(ratio)}</span>
    </div>
  );
  return (
    <>
      {bar("hardware", hardware, 0, middle)}
      {bar("unexplained", unexplained, middle, end)}
    </>
  );
}

function Gap({ speed }: { speed: Speed }) {
  const { ratio, hardware_ratio: hardware, unexplained_ratio: rest, hardware_source } = speed;
  // The ratios are of B's time to A's, and are told of the slower run.
  const [slower, faster, power] = ratio < 1 ? (["A", "B", -1] as const) : (["B", "A", 1] as const);

  return (
    <>
      <p>
        {slower} took <strong>{times(ratio ** power)}</strong> as long as {faster}
      </p>
      {hardware && rest && <RatioBars hardware={hardware ** power} unexplained={rest ** power} />}
      <p class="remark">
        {hardware_source ? hardwareNotes[hardware_source] : "The hardware's share is not known."}
      </p>
    </>
  );
}

export function SpeedSplit({ speed }: { speed: Speed }) {
  const longest = Math.max(total(speed.a), total(speed.b)) || 1;
  return (
    <section class="panel" aria-label="Speed">
      <div class="panel-head">
        <h2>Speed</h2>
        <span class="tools">
          {phaseNames.map(([key, name]) => (
            <span key={key} class="field">
              <span class={`key ${key}`} />
              {name}
            </span>
          ))}
        </span>
      </div>
      <div class="speed">
        <TimeBar run="A" phases={speed.a} longest={longest} />
        <TimeBar run="B" phases={speed.b} longest={longest} />
        {speed.differs ? (
          <Gap speed={speed} />
        ) : (
          <p class="remark">There is no gap in speed to explain.</p>
        )}
        {speed.notes.map((note) => (
          <p key={note} class="remark">
            <Prose text={note} />
          </p>
        ))}
      </div>
    </section>
  );
}
