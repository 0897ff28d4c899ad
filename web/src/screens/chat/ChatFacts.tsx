import { call } from "../../gateway/connection";
import type { Chat } from "../../gateway/protocol";
import { useAnswer } from "../../ui/hooks";
import { Icon } from "../../ui/Icon";
import { ChatHost, InHome } from "../../ui/OnHost";
import { count, shortPath } from "../../ui/words";
import { Alive, MessagesOnly } from "../chats/ChatTags";
import { defaultName } from "../chats/ModelPicker";
import { ParentLink } from "./Origin";

const WHY_LOCKED = "A supervised chat stays on the model that Codex chooses for it.";

function DefaultModel({ hostId }: { hostId: string }) {
  return <>{defaultName(useAnswer(() => call("models.list", { hostId })).answer)}</>;
}

export function ChatFacts({ chat }: { chat: Chat }) {
  const { total, context, contextWindow } = chat.tokens;
  const full = contextWindow ? `, ${Math.round((100 * context) / contextWindow)}% context` : "";
  return (
    <>
      <ChatHost chat={chat} />
      <InHome hostId={chat.hostId} sourceHomeId={chat.sourceHomeId} />
      <span title={chat.modelLocked ? WHY_LOCKED : undefined}>
        {chat.modelLocked && <Icon name="lock" />}{" "}
        {chat.model ??
          (chat.modelLocked ? "Codex's choice of model" : <DefaultModel hostId={chat.hostId} />)}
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
      {chat.parentKey && <ParentLink parentKey={chat.parentKey} />}
      <MessagesOnly chat={chat} />
      <Alive chat={chat} />
      {chat.plan && <span class="tag">Plan mode</span>}
      {chat.hidden && <span class="tag">Hidden</span>}
    </>
  );
}
