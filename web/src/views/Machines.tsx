import { useEffect, useState } from "preact/hooks";
import { call, denied, may, on } from "../gateway/session";
import type { Machine, PairRequest, Results } from "../gateway/shapes";
import { coalesced, problemOf, reconcile, together } from "../state/reconcile";
import { CopyButton } from "../ui/CopyButton";
import { Dialog } from "../ui/Dialog";
import { useAction, type Action } from "../ui/hooks";
import { Empty, Problem, Waiting } from "../ui/Notice";
import { age } from "../ui/words";
import { Heading } from "./Heading";

function useFleet() {
  const [fleet, setFleet] = useState<{
    machines?: Machine[];
    pending?: PairRequest[];
    problem?: string;
  }>({});
  useEffect(() => {
    const refresh = coalesced(async () => {
      try {
        const { nodes } = await call("node.list");
        const { pending } = may("pairing") ? await call("node.pair.list") : { pending: [] };
        setFleet({ machines: nodes.filter((node) => node.paired), pending });
      } catch (error) {
        setFleet((old) => ({ ...old, problem: problemOf(error) }));
      }
    });
    return together(reconcile(refresh), on("node.changed", refresh));
  }, []);
  return fleet;
}

export function Machines() {
  const { machines, pending = [], problem } = useFleet();
  const [invitation, setInvitation] = useState<Results["node.invite"]>();
  const [revoking, setRevoking] = useState<Machine>();
  const action = useAction();
  useEffect(() => setInvitation(undefined), [machines?.length]); // It has been used.
  return (
    <section class="detail" aria-label="Machines">
      <Heading title="Machines" />
      <div class="scroller">
        <div class="scrolled">
          <Problem text={action.error?.message ?? problem} />
          {!machines && !problem && <Waiting text="Loading…" />}
          {pending.map((request) => (
            <Request key={request.requestId} request={request} action={action} />
          ))}
          {machines?.length === 0 && (
            <Empty title="Only this machine so far">
              Invite another, to see its threads in the same list.
            </Empty>
          )}
          <ul class="members">
            {machines?.map((machine) => (
              <li key={machine.nodeId}>
                <Facts machine={machine} />
                {!denied("pairing") && (
                  <button
                    aria-label={`Revoke ${machine.displayName}`}
                    onClick={() => setRevoking(machine)}
                  >
                    Revoke
                  </button>
                )}
              </li>
            ))}
          </ul>
          <div class="options">
            {machines && !denied("pairing") && (
              <button
                class="primary"
                onClick={() => action.run(() => call("node.invite").then(setInvitation))}
              >
                Invite a machine
              </button>
            )}
          </div>
        </div>
      </div>
      {invitation && <Invite {...invitation} close={() => setInvitation(undefined)} />}
      {revoking && (
        <ConfirmRevoke machine={revoking} action={action} close={() => setRevoking(undefined)} />
      )}
    </section>
  );
}

function Facts({ machine }: { machine: Machine }) {
  return (
    <div>
      <a href={`/sessions?host=${machine.hostId}`} dir="auto">
        {machine.displayName}
      </a>{" "}
      <span class={`tag ${machine.connected ? "good" : "urgent"}`}>
        {machine.connected ? "Online" : "Offline"}
      </span>
      <div class="facts">
        <span>Last seen {age(machine.lastSeenAt)}</span>
        <span>
          Node {machine.version} on {machine.platform}
        </span>
        {machine.codexVersion && <span>Codex {machine.codexVersion}</span>}
        <span>ID {machine.nodeId.slice(0, 8)}</span>
      </div>
    </div>
  );
}

function Request({ request, action }: { request: PairRequest; action: Action }) {
  const { requestId, nodeId, displayName, abilities } = request;
  return (
    <article class="card" aria-label="Pairing request">
      <h2>
        <bdi>{displayName}</bdi> asks to be approved
      </h2>
      <p>
        Check that its terminal shows the ID <code>{nodeId.slice(0, 8)}</code>.{" "}
        {abilities.length ? "This gateway could then:" : "It shares no threads."}
      </p>
      <ul>
        {abilities.map((ability) => (
          <li>{ability}</li>
        ))}
      </ul>
      <div class="buttons">
        <button onClick={() => action.run(() => call("node.revoke", { nodeId }))}>
          Revoke this machine
        </button>
        <button
          class="primary"
          onClick={() => action.run(() => call("node.pair.approve", { requestId }))}
        >
          Approve
        </button>
      </div>
    </article>
  );
}

function Invite({ command, warning, close }: Results["node.invite"] & { close: () => void }) {
  return (
    <Dialog title="Run this on the other machine" onClose={close}>
      <div class="code">
        <pre class="command">{command}</pre>
        <CopyButton text={command} what="command" />
      </div>
      <p>
        It works once, within ten minutes, and lets this gateway list and read the threads there.
      </p>
      <Problem text={warning} />
      <div class="buttons">
        <button onClick={close}>Done</button>
      </div>
    </Dialog>
  );
}

function ConfirmRevoke({
  machine,
  action,
  close,
}: {
  machine: Machine;
  action: Action;
  close: () => void;
}) {
  const revoke = () => {
    action.run(() => call("node.revoke", { nodeId: machine.nodeId }));
    close();
  };
  return (
    <Dialog title="Revoke this machine?" onClose={close}>
      <p>
        <bdi>{machine.displayName}</bdi> is cut off at once. To bring it back, you must run a new
        invitation on it.
      </p>
      <div class="buttons">
        <button onClick={close}>Cancel</button>
        <button class="primary" onClick={revoke}>
          Revoke
        </button>
      </div>
    </Dialog>
  );
}
