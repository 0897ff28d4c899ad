import { call } from "../gateway/session";
import type { Away } from "../gateway/shapes";
import { useAction, useAnswer } from "../ui/hooks";
import { Problem } from "../ui/Notice";

export function AwaySwitches() {
  const hosts = useAnswer(() => call("away.list"), "away.changed", "node.changed").answer?.hosts;
  return hosts?.length ? (
    <section class="part" aria-label="Away">
      <h2>Away</h2>
      <p>
        While it is on, Codex in a terminal on that machine asks for its approvals here. Run{" "}
        <code>pilothouse hook install</code> there first.
      </p>
      {hosts.map((host) => (
        <Switch key={host.hostId} {...host} />
      ))}
    </section>
  ) : null;
}

function Switch({ hostId, label, away }: Away) {
  const action = useAction();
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
        {away ? "On" : "Off"}
      </button>
      <Problem text={action.error?.message} />
    </>
  );
}
