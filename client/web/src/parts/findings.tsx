import type { Finding } from "../api/types";
import { Prose } from "./basics";

const tones = { confirmed: "good", likely: "accent", possible: "" };

/** The most probable comes first, and with `opensFirst` shows its evidence. */
export function Findings({ findings, opensFirst }: { findings: Finding[]; opensFirst?: boolean }) {
  return (
    <ul class="findings" aria-label="Findings">
      {findings.map(({ cause, affects, confidence, summary, evidence, advice }, index) => (
        <li key={cause}>
          <details open={opensFirst && index === 0}>
            <summary>
              <span class={`tag ${tones[confidence]}`}>{confidence}</span>
              <span>
                <strong>{cause}</strong> <Prose text={summary} />
              </span>
              <span class="muted wide-only">
                {affects === "both" ? "results and speed" : affects}
              </span>
            </summary>
            <ul>
              {evidence.map((line) => (
                <li key={line}>
                  <Prose text={line} />
                </li>
              ))}
            </ul>
            {advice && (
              <p>
                <strong>What to do</strong> <Prose text={advice} />
              </p>
            )}
          </details>
        </li>
      ))}
    </ul>
  );
}
