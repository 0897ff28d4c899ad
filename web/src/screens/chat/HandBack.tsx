import { useEffect, useState } from "preact/hooks";
import { call } from "../../gateway/connection";
import type { Chat, Released } from "../../gateway/protocol";
import { mayActOn } from "../../state/hosts";
import { CopyButton } from "../../ui/CopyButton";
import { Dialog } from "../../ui/Dialog";
import { useAction } from "../../ui/hooks";
import { Icon } from "../../ui/Icon";
import { Problem, Waiting } from "../../ui/Notice";

export function HandBack({ chat }: { chat: Chat }) {
  const [open, setOpen] = useState(false);
  if (!chat.threadId || !mayActOn(chat.hostId)) return null;
  return (
    <>
      <button
        class="quiet"
        aria-label="Hand back"
        title="Go on in a terminal"
        onClick={() => setOpen(true)}
      >
        <Icon name="terminal" /> <span class="if-wide">Hand back</span>
      </button>
      {open && <Releasing sessionKey={chat.key} close={() => setOpen(false)} />}
    </>
  );
}

function Releasing({ sessionKey, close }: { sessionKey: string; close: () => void }) {
  const [released, setReleased] = useState<Released>();
  const action = useAction();
  const release = () => action.run(() => call("chat.release", { sessionKey }).then(setReleased));
  useEffect(release, []);
  return (
    <Dialog title="Go on in a terminal" onClose={close}>
      {action.busy && <Waiting text="Letting go of the thread…" />}
      <Problem text={action.error?.message} />
      {released && <Resume {...released} />}
      <div class="buttons">
        <button onClick={close}>Close</button>
        {!released && !action.busy && <button onClick={release}>Try again</button>}
      </div>
    </Dialog>
  );
}

function Resume({ command, cwd, hostLabel }: Released) {
  return (
    <>
      <p>
        Run this on{" "}
        <strong>
          <bdi>{hostLabel}</bdi>
        </strong>
        :
      </p>
      <div class="code">
        <pre class="command">{command}</pre>
        <CopyButton text={command} what="command" />
      </div>
      <p>
        It works in <code>{cwd}</code>.
      </p>
    </>
  );
}
