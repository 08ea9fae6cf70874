import { get } from "../../api/client";
import { useLive } from "../../api/live";
import { type Diff, isFinished, type Run } from "../../api/types";
import { commandLine, count } from "../../app/format";
import { Notice, Panel, Pending } from "../../parts/basics";
import { type Column, Table } from "../../parts/table";
import { flatten } from "../run/fingerprint";

type Difference = Diff["differences"][number];

const firstSections = ["params", "seed", "command", "job", "metrics"];
const mostCodeLines = 5000;

function side({ section }: Difference, value: unknown) {
  if (value === null) return <span class="muted">absent</span>;
  if (section === "command" && Array.isArray(value)) return commandLine(value);
  return flatten(value)
    .map(([name, text]) => (name ? `${name}: ${text}` : text))
    .join(", ");
}

function reasonsFor({ a, b }: Diff["unknown"][number]): string {
  return a === b ? `Both: ${a}.` : [a && `A: ${a}.`, b && `B: ${b}.`].join(" ");
}

function CodeDiff({ text }: { text: string }) {
  const lines = text.replace(/\n$/, "").split("\n");
  let isInHeader = false;
  const kindOf = (line: string) => {
    if (line.startsWith("diff --git ")) {
      isInHeader = true;
      return "file";
    }
    if (line.startsWith("@@")) isInHeader = false;
    return isInHeader ? "muted" : { "+": "added", "-": "removed", "@": "hunk" }[line.charAt(0)];
  };
  return (
    <>
      <pre class="diff">
        {lines.slice(0, mostCodeLines).map((line, index) => (
          <div key={index} class={kindOf(line)}>
            {line}
          </div>
        ))}
      </pre>
      {lines.length > mostCodeLines && (
        <p class="nothing">
          <code>jobctl diff</code> prints the other {count(lines.length - mostCodeLines)} lines.
        </p>
      )}
    </>
  );
}

export function Differences({ a, b }: { a: Run; b: Run }) {
  const isFinal = isFinished(a.state) && isFinished(b.state);
  const live = useLive([a.id, b.id], () => get<Diff>("diff", { a: a.id, b: b.id }), {
    isFinal,
    paceMs: 3000,
  });
  if (!live.data || live.isStale) return <Pending of={live} />;
  const { differences, unknown, code_diff: code } = live.data;
  const place = ({ section }: Difference) =>
    firstSections.includes(section) ? firstSections.indexOf(section) : firstSections.length;
  const columns: Column<Difference>[] = [
    { key: "section", title: "Section", width: 100, cell: (row) => row.section },
    { key: "key", title: "Key", width: 200, wraps: true, cell: (row) => row.key },
    {
      key: "a",
      title: `A: ${a.name} ${a.id}`,
      width: 200,
      grows: true,
      wraps: true,
      cell: (row) => side(row, row.a),
    },
    {
      key: "b",
      title: `B: ${b.name} ${b.id}`,
      width: 200,
      grows: true,
      wraps: true,
      cell: (row) => side(row, row.b),
    },
  ];
  return (
    <>
      <Panel title="Differences" note={count(differences.length)}>
        {unknown.map((gap) => (
          <Notice key={gap.section + gap.key} kind="note">
            {`${gap.section} ${gap.key} cannot be compared. ${reasonsFor(gap)}`}
          </Notice>
        ))}
        {differences.length ? (
          <Table
            label="Differences"
            columns={columns}
            rows={differences.toSorted((x, y) => place(x) - place(y))}
            keyOf={(row) => `${row.section}/${row.key}`}
          />
        ) : (
          <p class="nothing">Nothing that was recorded differs.</p>
        )}
      </Panel>
      {(code || !unknown.some(({ section }) => section === "code")) && (
        <Panel title="Code" note="from A to B">
          {code ? (
            <CodeDiff text={code} />
          ) : (
            <p class="nothing">No difference in the stored code.</p>
          )}
        </Panel>
      )}
    </>
  );
}
