import type { Chat } from "../../gateway/protocol";
import { requests } from "../../state/shell";

export function ChatTags({ chat }: { chat: Chat }) {
  const waiting = requests.value?.some(({ request }) => request.sessionKey === chat.key);
  return (
    <>
      {chat.widened && (
        <span class="tag bad" title={`${chat.sandbox}, approvals ${chat.approvalPolicy}`}>
          Widened
        </span>
      )}
      {chat.hidden && <span class="tag">Archived</span>}
      {chat.handedBack && <span class="tag">Handed back</span>}
      {waiting && <span class="tag urgent">Needs you</span>}
      {!waiting && !chat.unreachable && chat.runId && <span class="tag good">Running</span>}
      {!waiting && !chat.runId && <Alive chat={chat} />}
    </>
  );
}

export function MessagesOnly({ chat }: { chat: Chat }) {
  return chat.history === "messages" ? (
    <span class="tag" title="Its model has none of the first session's commands, output or images">
      Messages only
    </span>
  ) : null;
}

export function Alive({ chat }: { chat: Chat }) {
  return chat.background && !chat.unreachable ? (
    <span class="tag good alive" title="Commands, sub-agents or a goal are running in this chat">
      {chat.background} in background
    </span>
  ) : null;
}
