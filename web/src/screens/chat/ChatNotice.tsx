import { call } from "../../gateway/connection";
import { LOCAL_HOST } from "../../gateway/locator";
import type { Chat } from "../../gateway/protocol";
import { mayActOn } from "../../state/hosts";
import { useAction } from "../../ui/hooks";
import { Problem } from "../../ui/Notice";

export function Archived({ chat }: { chat: Chat }) {
  const action = useAction();
  const restore = () => call("sessions.patch", { key: chat.key, hidden: false });
  return (
    <>
      <Problem text={action.error?.message} />
      <p class="chat-notice" role="status">
        This chat is archived.{" "}
        <button aria-busy={action.busy} onClick={() => action.run(restore)}>
          Restore
        </button>
      </p>
    </>
  );
}

/** Why a message might not go through just now. */
export function ChatNotice({ chat }: { chat: Chat }) {
  const words = noticeOf(chat);
  return (
    <div role="status">
      {words && <p class={chat.unreachable ? "chat-notice urgent" : "chat-notice"}>{words}</p>}
    </div>
  );
}

function noticeOf(chat: Chat) {
  const host = <bdi>{chat.hostLabel}</bdi>;
  if (chat.unreachable === "NODE_OFFLINE") {
    return (
      <>
        {host} is offline. You can read this chat, and send when it is back.
        {chat.runId && " Its turn may be going on there."}
      </>
    );
  }
  if (chat.unreachable === "CONNECTION_MISMATCH") {
    return (
      <>
        This chat's Codex home was removed from {host}, so it can only be read. To go on, add the
        same folder there again: <code>pilothouse homes add PATH --id {chat.sourceHomeId}</code>
      </>
    );
  }
  if (chat.unreachable) {
    return (
      <>
        This gateway has no control of {host}, so this chat can only be read. See{" "}
        <a href="/machines">Machines</a>.
      </>
    );
  }
  if (chat.hostId !== LOCAL_HOST && !mayActOn(chat.hostId)) {
    return <>Only an admin's device can send to a chat on {host}.</>;
  }
  return (
    chat.handedBack && (
      <>
        Handed back to a terminal on {host}. Its turns appear here. To go on in this chat, quit
        Codex there and send a message.
      </>
    )
  );
}
