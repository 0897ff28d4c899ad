import { call } from "../../gateway/connection";
import type { UsageLimit } from "../../gateway/protocol";
import { useAnswer } from "../../ui/hooks";
import { Problem, Waiting } from "../../ui/Notice";
import { moment } from "../../ui/words";

export function Limits() {
  const { answer, problem } = useAnswer(() => call("usage.list"), "node.changed");
  return (
    <section class="part" aria-label="Usage limits">
      <h2>Usage limits</h2>
      <Problem text={problem} />
      {!answer && !problem && <Waiting text="Asking Codex…" />}
      {answer?.hosts.map(({ hostId, label, limits }) => (
        <div key={hostId} class="usage">
          <h3 dir="auto">{label}</h3>
          {limits.map((limit) => (
            <Limit {...limit} />
          ))}
          {!limits.length && <p class="facts">Unknown: it is offline, or has no ChatGPT login.</p>}
        </div>
      ))}
    </section>
  );
}

function Limit({ name, usedPercent, windowMinutes, resetsAt, home }: UsageLimit) {
  const title = [home, name, windowMinutes && span(windowMinutes)].filter(Boolean).join(", ");
  return (
    <>
      <p class="facts">
        <span>
          {title}: {Math.round(usedPercent)}% used
        </span>
        {!!resetsAt && <span>Resets {moment(resetsAt * 1000)}</span>}
      </p>
      <meter aria-label={title} max={100} low={75} high={90} optimum={0} value={usedPercent} />
    </>
  );
}

function span(minutes: number): string {
  const [unit, length] =
    minutes % 1440 === 0 ? ["day", 1440] : minutes % 60 === 0 ? ["hour", 60] : ["minute", 1];
  return Intl.NumberFormat("en", { style: "unit", unit, unitDisplay: "long" }).format(
    minutes / length,
  );
}
