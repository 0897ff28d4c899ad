import { useEffect, useState } from "preact/hooks";
import { call, on, status } from "../../gateway/connection";
import type { Away } from "../../gateway/protocol";
import { useAction, useAnswer } from "../../ui/hooks";
import { Problem, Sentence } from "../../ui/Notice";

export function AwaySwitches() {
  const hosts = useAnswer(() => call("away.list"), "away.changed", "node.changed").answer?.hosts;
  return hosts?.length ? (
    <section class="part" aria-label="Away">
      <h2>Away</h2>
      <p>While it is on, a session in a terminal on that machine asks for its approvals here.</p>
      {hosts.map((host) => (
        <Switch key={host.hostId} {...host} />
      ))}
    </section>
  ) : null;
}

function Switch(host: Away) {
  const { hostId, label, hook, problem } = host;
  const action = useAction();
  const away = useLatest(host);
  const caveat = hook === "unknown" ? "On, but unchecked" : "Not working";
  return (
    <>
      <button
        class="switch"
        role="switch"
        aria-label={`Away from ${label}`}
        aria-checked={away}
        aria-busy={action.busy}
        onClick={() => action.run(() => call("away.set", { hostId, away: !away }))}
      >
        <bdi>{label}</bdi>
        {away ? (problem ? caveat : "On") : "Off"}
      </button>
      {problem && (
        <p class={away ? "problem" : undefined} role={away ? "alert" : undefined}>
          On <bdi>{label}</bdi>: <Sentence text={problem} />
        </p>
      )}
      <Problem text={action.error?.message} />
    </>
  );
}

/** The list waits for its slowest machine, so a change shows from its event until the list has it. */
function useLatest({ hostId, away }: Away): boolean {
  const [heard, setHeard] = useState<boolean>();
  const online = status.value === "online";
  useEffect(() => on("away.changed", (to) => to.hostId === hostId && setHeard(to.away)), [hostId]);
  useEffect(() => {
    if (heard === away || !online) setHeard(undefined);
  }, [heard, away, online]);
  return heard ?? away;
}
