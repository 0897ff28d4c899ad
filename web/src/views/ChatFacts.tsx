import type { Chat } from "../gateway/shapes";
import { Icon } from "../ui/Icon";
import { count, shortPath } from "../ui/words";

const WHY_LOCKED = "A branch stays on the model that Codex chooses for it.";

export function ChatFacts({ chat }: { chat: Chat }) {
  const { total, context, contextWindow } = chat.tokens;
  const full = contextWindow ? `, ${Math.round((100 * context) / contextWindow)}% context` : "";
  return (
    <>
      <span title={chat.modelLocked ? WHY_LOCKED : undefined}>
        {chat.modelLocked && <Icon name="lock" />} {chat.model ?? "Codex's choice of model"}
        {chat.modelLocked && ", locked"}
        {chat.fast && ", fast"}
      </span>
      <span>
        {count(total)} tokens{full}
      </span>
      <span class={chat.widened || chat.sandbox === "danger-full-access" ? "tag bad policy" : ""}>
        <Icon name="shield" /> {chat.widened && "Widened: "}
        {chat.sandbox}, approvals {chat.approvalPolicy}
      </span>
      <span title={chat.cwd}>
        <Icon name="folder" /> {shortPath(chat.cwd)}
      </span>
      {chat.hidden && <span class="tag">Hidden</span>}
    </>
  );
}
