import { useState } from "preact/hooks";
import { call, may } from "../gateway/session";
import type { PairRequest } from "../gateway/shapes";
import { Dialog } from "../ui/Dialog";
import { useAction } from "../ui/hooks";
import { Problem } from "../ui/Notice";

const approve = ({ requestId }: PairRequest) => call("node.pair.approve", { requestId });

export function PairingCard({ request }: { request: PairRequest }) {
  const { nodeId, displayName, abilities, commands } = request;
  const control = commands.some((command) => command.startsWith("pilothouse.control."));
  const [confirming, setConfirming] = useState(false);
  const action = useAction();
  return (
    <article class="card" aria-label="Pairing request">
      <h2>
        <bdi>{displayName}</bdi> {control ? "offers control" : "asks to be approved"}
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
      {control && !may("admin") && <p>Only an admin's device can allow control.</p>}
      <Problem text={action.error?.message} />
      <div class="buttons">
        <button onClick={() => action.run(() => call("node.revoke", { nodeId }))}>
          Revoke this machine
        </button>
        {control ? (
          <button disabled={!may("admin")} onClick={() => setConfirming(true)}>
            Allow control…
          </button>
        ) : (
          <button class="primary" onClick={() => action.run(() => approve(request))}>
            Approve
          </button>
        )}
      </div>
      {confirming && <AllowControl request={request} close={() => setConfirming(false)} />}
    </article>
  );
}

function AllowControl({ request, close }: { request: PairRequest; close: () => void }) {
  const [checked, setChecked] = useState(false);
  const action = useAction();
  return (
    <Dialog title="Allow control of this machine?" onClose={close}>
      <p>
        Every admin of this gateway could then have Codex run commands and change files on{" "}
        <strong>
          <bdi>{request.displayName}</bdi>
        </strong>
        , as the user who runs its node. Any device that may approve could let a command there out
        of its sandbox.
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
