import { useEffect, useState } from "preact/hooks";
import { call, denied, may } from "../gateway/session";
import type { Machine, Results } from "../gateway/shapes";
import { mayActOn } from "../state/hosts";
import { Confirm } from "../ui/Confirm";
import { CopyButton } from "../ui/CopyButton";
import { Dialog } from "../ui/Dialog";
import { useAction, useAnswer } from "../ui/hooks";
import { Empty, Problem, Waiting } from "../ui/Notice";
import { age } from "../ui/words";
import { Heading } from "./Heading";
import { askForNewChat } from "./NewChat";
import { PairingCard } from "./PairingCard";
import { Usage } from "./Usage";

async function fleet() {
  const { nodes } = await call("node.list");
  const { pending } = may("pairing") ? await call("node.pair.list") : { pending: [] };
  return { machines: nodes.filter((node) => node.paired), pending };
}

export function Machines() {
  const { answer, problem } = useAnswer(fleet, "node.changed");
  const { machines, pending = [] } = answer ?? {};
  const [invitation, setInvitation] = useState<Results["node.invite"]>();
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
            <PairingCard key={request.requestId} request={request} />
          ))}
          {machines?.length === 0 && (
            <Empty title="Only this machine so far">
              Invite another, to see its threads in the same list.
            </Empty>
          )}
          <ul class="members machines">
            {machines?.map((machine) => (
              <li key={machine.nodeId}>
                <Facts machine={machine} />
                <Actions machine={machine} />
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
          {!denied("write") && <Usage />}
        </div>
      </div>
      {invitation && <Invite {...invitation} close={() => setInvitation(undefined)} />}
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
      </span>{" "}
      <span class="tag">{machine.control ? "Control allowed" : "Read-only"}</span>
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

function Actions({ machine }: { machine: Machine }) {
  const { nodeId, hostId, displayName: name, control, connected } = machine;
  const [revoking, setRevoking] = useState<"control" | "machine">();
  const close = () => setRevoking(undefined);
  const revoke = () => call("node.revoke", { nodeId, controlOnly: revoking === "control" });
  return (
    <div class="buttons">
      {control && connected && mayActOn(hostId) && (
        <button aria-label={`New chat on ${name}`} onClick={() => askForNewChat(hostId)}>
          New chat
        </button>
      )}
      {control && !denied("pairing") && (
        <button aria-label={`End control of ${name}`} onClick={() => setRevoking("control")}>
          End control
        </button>
      )}
      {!denied("pairing") && (
        <button aria-label={`Revoke ${name}`} onClick={() => setRevoking("machine")}>
          Revoke
        </button>
      )}
      {revoking === "control" && (
        <Confirm
          title="End control of this machine?"
          verb="End control"
          work={revoke}
          close={close}
        >
          <p>
            Nothing more can be done on <bdi>{name}</bdi> from here.{" "}
            {connected
              ? "The turns that its chats are running are interrupted."
              : "It is away, so a turn that runs there cannot be interrupted now."}
          </p>
          <p>Its threads and chats can still be read, and an admin can allow control again.</p>
        </Confirm>
      )}
      {revoking === "machine" && (
        <Confirm title="Revoke this machine?" verb="Revoke" work={revoke} close={close}>
          <p>
            <bdi>{name}</bdi> is cut off at once. To bring it back, you must run a new invitation on
            it.
          </p>
        </Confirm>
      )}
    </div>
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
