import type { Card, Provider, Run } from "../../api/types";
import { cost, size } from "../../app/format";
import { Meter, Notice, Panel, RunName } from "../../parts/basics";

const mebibyte = 2 ** 20;
const mostNames = 4;

function Occupants({ runs, otherwise }: { runs: Run[]; otherwise: string }) {
  return (
    <div class="occupants">
      {runs.slice(0, mostNames).map((run) => (
        <RunName key={run.id} run={run} />
      ))}
      {runs.length > mostNames && <span class="muted">and {runs.length - mostNames} more</span>}
      {runs.length === 0 && (
        <span class="muted" title={otherwise}>
          {otherwise}
        </span>
      )}
    </div>
  );
}

function CardTile({ card, runs }: { card: Card; runs: Run[] }) {
  const { memory_mib: memory, memory_used_mib: used, use_percent: use } = card;
  const booking = card.booked >= 1 ? "booked" : `${Math.round(100 * card.booked)}% booked`;
  const gibibytes = (mebibytes: number) => (mebibytes / 1024).toFixed(1);
  return (
    <li class="tile">
      <h3>
        GPU {card.index}{" "}
        <span class="muted" title={card.name}>
          {card.name}
        </span>
        <span class={card.booked > 0 ? "tag accent" : "tag"}>
          {card.booked > 0 ? booking : card.busy ? "taken" : "free"}
        </span>
      </h3>
      <Meter
        label="Use"
        share={(use ?? 0) / 100}
        text={use === null ? "unknown" : `${Math.round(use)}%`}
      />
      <Meter
        label="Memory"
        share={memory ? (used ?? 0) / memory : 0}
        text={
          used === null || !memory
            ? memory
              ? `? / ${size(memory * mebibyte)}`
              : "unknown"
            : `${gibibytes(used)} / ${gibibytes(memory)} GiB`
        }
      />
      <Occupants runs={runs} otherwise={card.busy ?? "Nothing runs here"} />
    </li>
  );
}

function CapacityTile({ provider, runs }: { provider: Provider; runs: Run[] }) {
  const { running = 0, max_running = 0, slots, slots_used = 0 } = provider;
  const { memory_bytes: memory, memory_booked_bytes: booked = 0 } = provider;
  return (
    <li class="tile">
      <h3>{provider.elastic ? "Machines on demand" : "Machine"}</h3>
      {slots === undefined ? (
        <Meter label="Running" share={running / max_running} text={`${running} / ${max_running}`} />
      ) : (
        <Meter label="Slots" share={slots_used / slots} text={`${slots_used} / ${slots}`} />
      )}
      {memory ? (
        <Meter label="RAM" share={booked / memory} text={`${size(booked)} booked`} />
      ) : null}
      <Occupants runs={runs} otherwise={running ? "No run without a GPU" : "Nothing runs here"} />
    </li>
  );
}

/** One that has never answered has no slots. */
const hasCapacity = ({ running, slots }: Provider) => running !== undefined && slots !== 0;

/** This machine, then those with cards, which take a row each, then the rest, which share rows. */
export function inShownOrder(providers: Provider[]): Provider[] {
  const place = (one: Provider) =>
    one.name === "local" ? 0 : one.gpus?.length ? 1 : hasCapacity(one) ? 2 : 3;
  return providers.toSorted((a, b) => place(a) - place(b));
}

export function ProviderPanel({
  provider,
  active,
  spent,
}: {
  provider: Provider;
  active: Run[];
  spent?: number;
}) {
  const runs = active.filter((run) => run.provider === provider.name);
  const cards = provider.gpus ?? [];
  const isOn = (run: Run, card: Card) => run.gpus?.includes(card.uuid);
  return (
    <Panel
      title={provider.name}
      note={provider.type === provider.name ? "" : provider.type}
      tools={spent ? <span class="muted">spent {cost(spent)}</span> : null}
    >
      {provider.problems.map((problem) => (
        <Notice key={problem}>{problem}</Notice>
      ))}
      {hasCapacity(provider) && (
        <ul class="tiles">
          <CapacityTile
            provider={provider}
            runs={runs.filter((run) => !cards.some((card) => isOn(run, card)))}
          />
          {cards.map((card) => (
            <CardTile key={card.uuid} card={card} runs={runs.filter((run) => isOn(run, card))} />
          ))}
        </ul>
      )}
    </Panel>
  );
}
