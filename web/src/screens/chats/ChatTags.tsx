import type { Chat } from "../../gateway/protocol";
import { requests } from "../../state/overview";

export function ChatTags({ chat }: { chat: Chat }) {
  const waiting = requests.value?.some(({ request }) => request.sessionKey === chat.key);
  return (
    <>
      {chat.widened && (
        <span class="tag bad" title={`${chat.sandbox}, approvals ${chat.approvalPolicy}`}>
          Widened
        </span>
      )}
      {chat.hidden && <span class="tag">Hidden</span>}
      {chat.handedBack && <span class="tag">Handed back</span>}
      {waiting && <span class="tag urgent">Waiting</span>}
      {!waiting && !chat.unreachable && chat.runId && <span class="tag good">Working</span>}
    </>
  );
}
