import { call } from "../../gateway/connection";
import type { Chat } from "../../gateway/protocol";
import { homeLabel, hostLabel } from "../../state/hosts";
import { chatPath } from "../../state/route";
import { useAnswer } from "../../ui/hooks";
import { Detail } from "../../ui/Menu";
import { ChatHost, InFolder, InHome } from "../../ui/OnHost";
import { Alive, MessagesOnly } from "../chats/ChatTags";
import { defaultName } from "../chats/ModelPicker";
import { CompareLink } from "../tries";

/** One line, with the most important first, since a narrow screen drops its end. */
export function ChatFacts({ chat }: { chat: Chat }) {
  const unconfined = chat.sandbox === "danger-full-access";
  return (
    <>
      {(chat.widened || unconfined) && (
        <span class="tag bad" title={`${chat.sandbox}, approvals ${chat.approvalPolicy}`}>
          {chat.widened ? "Widened" : "No sandbox"}
        </span>
      )}
      <CompareLink chat={chat} />
      <ChatHost chat={chat} />
      <InHome hostId={chat.hostId} sourceHomeId={chat.sourceHomeId} />
      <InFolder cwd={chat.cwd} />
      {chat.sandbox === "read-only" && <span class="tag">Read-only</span>}
      {chat.plan && <span class="tag">Plan mode</span>}
      <MessagesOnly chat={chat} />
      <Alive chat={chat} />
      {(chat.model || !chat.modelLocked) && (
        <span>
          <Model chat={chat} />
        </span>
      )}
    </>
  );
}

export function ChatDetails({ chat }: { chat: Chat }) {
  const { total, context, contextWindow } = chat.tokens;
  return (
    <dl>
      <Detail name="Machine">{chat.hostLabel || hostLabel(chat.hostId)}</Detail>
      <Detail name="Folder">{chat.cwd}</Detail>
      <Detail name="Stored">{chat.modelLocked ? "In Codex" : "In Pilothouse"}</Detail>
      <Detail name="Codex home">{homeLabel(chat.hostId, chat.sourceHomeId)}</Detail>
      <Detail name="Branch of">{chat.parentKey && <Parent parentKey={chat.parentKey} />}</Detail>
      <Detail name="Model">
        <Model chat={chat} />
      </Detail>
      <Detail name="Tokens">
        {total.toLocaleString("en")}
        {!!contextWindow && `, context ${Math.round((100 * context) / contextWindow)}% full`}
      </Detail>
      <Detail name="Sandbox">{chat.sandbox}</Detail>
      <Detail name="Approvals">{chat.approvalPolicy}</Detail>
    </dl>
  );
}

function Model({ chat }: { chat: Chat }) {
  return (
    <>
      {chat.model ?? (chat.modelLocked ? "Codex's choice" : <DefaultModel hostId={chat.hostId} />)}
      {chat.fast && ", fast"}
    </>
  );
}

function DefaultModel({ hostId }: { hostId: string }) {
  return <>{defaultName(useAnswer(() => call("models.list", { hostId })).answer)}</>;
}

function Parent({ parentKey: key }: { parentKey: string }) {
  const { answer: parent, problem } = useAnswer(() => call("sessions.get", { key }));
  return parent ? (
    <a href={chatPath(key)}>{parent.displayName}</a>
  ) : (
    <>{problem && "A chat that is gone"}</>
  );
}
