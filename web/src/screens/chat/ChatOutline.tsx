import { call } from "../../gateway/connection";
import { listPath } from "../../state/route";
import { Heading } from "../../ui/Heading";
import { useAnswer } from "../../ui/hooks";
import { Empty, Problem } from "../../ui/Notice";
import { ChatHost, InHome } from "../../ui/OnHost";
import { folderName } from "../../ui/words";
import { ChatTags } from "../chats/ChatTags";

/** All that a device which may not read conversations can see of a chat. */
export function ChatOutline({ sessionKey }: { sessionKey: string }) {
  const { answer: chat, problem } = useAnswer(
    () => call("sessions.get", { key: sessionKey }),
    "sessions.changed",
    "node.changed",
  );
  return (
    <section class="detail" aria-label="Chat">
      <Heading title={chat?.displayName ?? "Chat"} back={listPath()}>
        {chat && (
          <>
            <ChatHost chat={chat} />
            <InHome hostId={chat.hostId} sourceHomeId={chat.sourceHomeId} />
            <span title={chat.cwd}>{folderName(chat.cwd)}</span>
            <ChatTags chat={chat} />
          </>
        )}
      </Heading>
      <Problem text={problem} />
      <Empty title="Its messages are not shown here">
        This device was invited without the right to read conversations.
      </Empty>
    </section>
  );
}
