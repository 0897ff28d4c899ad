import { useState } from "preact/hooks";
import { call, may } from "../../gateway/connection";
import type { PairRequest } from "../../gateway/protocol";
import { ConfirmButton } from "../../ui/Confirm";
import { Dialog } from "../../ui/Dialog";
import { useAction } from "../../ui/hooks";
import { Problem } from "../../ui/Notice";

const approve = ({ requestId }: PairRequest) => call("node.pair.approve", { requestId });

export function PairingCard({ request }: { request: PairRequest }) {
  const { requestId, nodeId, displayName, abilities, commands } = request;
  const control = commands.some((command) => command.startsWith("pilothouse.control."));
  const action = useAction();
  return (
    <article class="card" aria-label="Pairing request">
      <h2>
        <bdi>{displayName}</bdi> {control ? "offers control" : "asks to be approved"}
      </h2>
      <p>
        Check that its terminal shows the ID <code>{nodeId.slice(0, 8)}</code>.{" "}
        {abilities.length ? "This gateway could then:" : "It shares no sessions."}
      </p>
      <ul>
        {abilities.map((ability) => (
          <li>{ability}</li>
        ))}
      </ul>
      {control && !may("admin") && <p>Only an admin's device can allow control.</p>}
      <Problem text={action.error?.message} />
      <div class="buttons">
        <RevokeMachine {...request} text="Revoke this machine" />
        {control ? (
          <>
            <button onClick={() => action.run(() => call("node.pair.decline", { requestId }))}>
              Decline control
            </button>
            <AllowControl request={request} />
          </>
        ) : (
          <button class="primary" onClick={() => action.run(() => approve(request))}>
            Approve
          </button>
        )}
      </div>
    </article>
  );
}

interface RevokeProps {
  nodeId: string;
  displayName: string;
  text: string;
  label?: string;
}

export function RevokeMachine({ nodeId, displayName, text, label }: RevokeProps) {
  const work = () => call("node.revoke", { nodeId });
  return (
    <ConfirmButton text={text} label={label} title="Revoke this machine?" verb="Revoke" work={work}>
      <p>
        <strong dir="auto">{displayName}</strong> (ID {nodeId.slice(0, 8)}) is cut off at once, and
        its sessions leave the list, though they stay in its Codex. To bring it back, you must run a
        new invitation on it.
      </p>
    </ConfirmButton>
  );
}

export function AllowControl({ request }: { request: PairRequest }) {
  const [asking, setAsking] = useState(false);
  return (
    <>
      <button disabled={!may("admin")} onClick={() => setAsking(true)}>
        Allow control…
      </button>
      {asking && <ControlDialog request={request} close={() => setAsking(false)} />}
    </>
  );
}

function ControlDialog({ request, close }: { request: PairRequest; close: () => void }) {
  const [checked, setChecked] = useState(false);
  const action = useAction();
  return (
    <Dialog title="Allow control of this machine?" onClose={close}>
      <p>
        Every admin of this gateway could then have Codex run commands and change files on{" "}
        <strong>
          <bdi>{request.displayName}</bdi>
        </strong>
        , as the user who runs Pilothouse there. Any device that may approve could let a command
        there out of its sandbox.
      </p>
      <p>You can end this at any time, in Machines.</p>
      <label class="option">
        <input type="checkbox" checked={checked} onChange={() => setChecked(!checked)} />
        <span>
          Its terminal shows the ID <code>{request.nodeId.slice(0, 8)}</code>
        </span>
      </label>
      <Problem text={action.error?.message} />
      <div class="buttons">
        <button onClick={close}>Cancel</button>
        <button
          class="primary"
          disabled={!checked}
          aria-busy={action.busy}
          onClick={() => action.run(() => approve(request).then(close))}
        >
          Allow control
        </button>
      </div>
    </Dialog>
  );
}
