import { useEffect, useState } from "preact/hooks";
import { call, denied, may } from "../../gateway/connection";
import type { Node, NodeInvitation, PairRequest } from "../../gateway/protocol";
import { mayActOn } from "../../state/hosts";
import { ConfirmButton } from "../../ui/Confirm";
import { CopyButton } from "../../ui/CopyButton";
import { Dialog } from "../../ui/Dialog";
import { Heading } from "../../ui/Heading";
import { useAction, useAnswer } from "../../ui/hooks";
import { Empty, Problem, Waiting } from "../../ui/Notice";
import { age } from "../../ui/words";
import { askForNewChat } from "../chats/NewChat";
import { Homes } from "./Homes";
import { Limits } from "./Limits";
import { AllowControl, PairingCard, RevokeMachine } from "./PairingCard";

async function fleet() {
  const { nodes } = await call("node.list");
  const requests = may("pairing") ? await call("node.pair.list") : undefined;
  return { machines: nodes.filter((node) => node.paired), ...requests };
}

export function Machines() {
  const { answer, problem } = useAnswer(fleet, "node.changed");
  const { machines, pending = [], declined = [] } = answer ?? {};
  const [invitation, setInvitation] = useState<NodeInvitation>();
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
              Invite another, to see its sessions in the same list.
            </Empty>
          )}
          <ul class="members machines">
            {machines?.map((machine) => (
              <li key={machine.nodeId}>
                <Facts machine={machine} />
                <Actions
                  machine={machine}
                  declined={declined.find(({ nodeId }) => nodeId === machine.nodeId)}
                />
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
          {!denied("write") && <Homes />}
          {!denied("write") && <Limits />}
          {!denied("write") && (
            <p class="options">
              <a href="/usage">See where the tokens went</a>
            </p>
          )}
        </div>
      </div>
      {invitation && <Invite {...invitation} close={() => setInvitation(undefined)} />}
    </section>
  );
}

function Facts({ machine }: { machine: Node }) {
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
          Pilothouse {machine.version} on {machine.platform}
        </span>
        {machine.codexVersion && <span>Codex {machine.codexVersion}</span>}
        <span>ID {machine.nodeId.slice(0, 8)}</span>
      </div>
    </div>
  );
}

function Actions({ machine, declined }: { machine: Node; declined?: PairRequest }) {
  const { nodeId, hostId, displayName: name, control, connected } = machine;
  return (
    <div class="buttons">
      {control && connected && mayActOn(hostId) && (
        <button aria-label={`New chat on ${name}`} onClick={() => askForNewChat(hostId)}>
          New chat
        </button>
      )}
      {declined && <AllowControl key={declined.requestId} request={declined} />}
      {control && !denied("pairing") && (
        <ConfirmButton
          text="End control"
          label={`End control of ${name}`}
          title="End control of this machine?"
          verb="End control"
          work={() => call("node.revoke", { nodeId, controlOnly: true })}
        >
          <p>
            Nothing more can be done on <bdi>{name}</bdi> from here. The turns that its chats are
            running are interrupted, and Away is turned off there
            {connected ? "." : ", as soon as it is back online."}
          </p>
          <p>Its sessions and chats can still be read, and an admin can allow control again.</p>
        </ConfirmButton>
      )}
      {!denied("pairing") && <RevokeMachine {...machine} text="Revoke" label={`Revoke ${name}`} />}
    </div>
  );
}

function Invite({ command, warning, close }: NodeInvitation & { close: () => void }) {
  return (
    <Dialog title="Run this on the other machine" onClose={close}>
      <div class="code">
        <pre class="command">{command}</pre>
        <CopyButton text={command} what="command" />
      </div>
      <p>
        It works once, within ten minutes, and lets this gateway list and read the sessions there.
      </p>
      <Problem text={warning} />
      <div class="buttons">
        <button onClick={close}>Done</button>
      </div>
    </Dialog>
  );
}
