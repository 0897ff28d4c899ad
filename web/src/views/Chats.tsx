import type { Chat } from "../gateway/shapes";
import { chats, moreChats, requests } from "../state/overview";
import { chatPath } from "../state/route";
import { Icon } from "../ui/Icon";
import { Empty, Waiting } from "../ui/Notice";
import { age, folderName } from "../ui/words";
import { Heading } from "./Heading";

export function ChatState({ chat }: { chat: Chat }) {
  if (requests.value?.some(({ request }) => request.sessionKey === chat.key)) {
    return <span class="tag urgent">Waiting</span>;
  }
  return chat.runId ? <span class="tag good">Working</span> : null;
}

export function Chats() {
  const listed = chats.value;
  return (
    <section class="detail" aria-label="Chats">
      <Heading title="Chats" />
      <div class="scroller">
        <div class="scrolled">
          {!listed && <Waiting text="Loading your chats…" />}
          {listed?.sessions.length === 0 && (
            <Empty title="No chats yet">
              Open one of your <a href="/sessions">sessions</a> and continue it, to talk to a branch
              of it here.
            </Empty>
          )}
          {listed?.sessions.map((chat) => (
            <a class="row" key={chat.key} href={chatPath(chat.key)}>
              <strong dir="auto">{chat.displayName}</strong>
              <time>{age(chat.updatedAt)}</time>
              <span class="facts">
                <span title={chat.cwd}>
                  <Icon name="folder" /> {folderName(chat.cwd)}
                </span>
                <span>{chat.model ?? "Not started"}</span>
                <ChatState chat={chat} />
              </span>
            </a>
          ))}
          {listed?.hasMore && (
            <button class="quiet wide" onClick={moreChats}>
              Show more
            </button>
          )}
        </div>
      </div>
    </section>
  );
}
