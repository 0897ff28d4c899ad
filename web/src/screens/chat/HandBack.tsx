import { useState } from "preact/hooks";
import type { Chat } from "../../gateway/protocol";
import { mayActOn } from "../../state/hosts";
import { Icon } from "../../ui/Icon";
import { lazy } from "../../ui/lazy";

const Releasing = lazy(async () => (await import("./Releasing")).Releasing);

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
