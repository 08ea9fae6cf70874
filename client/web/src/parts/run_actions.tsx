import { post, runRoute } from "../api/client";
import { isFinished, type Run } from "../api/types";
import { runLink } from "../app/address";
import { commandLine, plural } from "../app/format";
import { ask } from "./dialog";
import { perform } from "./toast";

export async function cancelRuns(runs: string[], subject: string): Promise<void> {
  const text = "A running job gets TERM, and KILL after its grace time. Its log and files stay.";
  const action = runs.length === 1 ? "Cancel the run" : "Cancel the runs";
  if ((await ask({ title: `Cancel ${subject}?`, text, action, isDangerous: true })) === null)
    return;
  await perform(async () => {
    const answer = await post<{ runs: string[] }>("cancel", { runs });
    return answer.runs.length
      ? `Cancelling ${plural(answer.runs.length, "run")}.`
      : "That had already ended.";
  });
}

async function rerun(run: Run): Promise<void> {
  const agreed = await ask({
    title: `Run ${run.id} again?`,
    text: "It is queued with its recorded code and settings. A paid provider bills it again.",
    facts: [
      ["Command", commandLine(run.command)],
      ["Provider", run.provider ?? ""],
    ],
    action: "Queue it",
  });
  if (agreed === null) return;
  await perform(async () => {
    const answer = await post<{ runs: string[]; warnings: string[] }>(runRoute(run.id, "rerun"));
    const [id = ""] = answer.runs;
    return (
      <>
        Queued as <a href={runLink(id)}>{id}</a>. {answer.warnings.join(" ")}
      </>
    );
  });
}

async function reprioritise(run: Run): Promise<void> {
  const priority = await ask({
    title: `Priority of ${run.id}`,
    text: "Higher starts first. The default is 0.",
    integer: { label: "Priority", value: run.priority },
    action: "Set",
  });
  if (priority === null) return;
  await perform(async () => {
    const answer = await post<{ runs: string[] }>("priority", { runs: [run.id], priority });
    return answer.runs.length ? `${run.id} has priority ${priority}.` : "That had already ended.";
  });
}

function resume(run: Run): Promise<void> {
  return perform(async () => {
    await post("resume", { runs: [run.id] });
    return `${run.id} may start.`;
  });
}

export function RunActions({ run }: { run: Run }) {
  const button = (label: string, action: (run: Run) => void) => (
    <button key={label} type="button" aria-label={`${label} ${run.id}`} onClick={() => action(run)}>
      {label}
    </button>
  );
  return (
    <span class="tools">
      {run.state === "queued" &&
        (run.paused ? button("Resume", resume) : button("Priority", reprioritise))}
      {isFinished(run.state)
        ? run.provider !== "imported" && button("Rerun", rerun)
        : button("Cancel", () => cancelRuns([run.id], `${run.name} (${run.id})`))}
    </span>
  );
}
