import { otherAgent } from "../../gateway/catalogs";
import { homesAgree, type Locator } from "../../gateway/locator";
import { chatPath } from "../../state/route";
import { useStore } from "../../ui/hooks";
import { Problem } from "../../ui/Notice";
import { ChatHost } from "../../ui/OnHost";
import { age } from "../../ui/words";
import { ChatTags, MessagesOnly } from "../chats/ChatTags";
import { ChatListing } from "../chats/listing";

/** All of a thread's chats. `usualKey` is the one that Continue opens. */
export function Branches({ locator, usualKey }: { locator: Locator; usualKey?: string }) {
  const query = { hostId: locator.hostId, sourceThreadId: locator.threadId, includeHidden: true };
  const listing = useStore(() => new ChatListing(query), []);
  const { sessions = [], hasMore } = listing.loaded.value ?? {};
  const chats = sessions.filter(
    (chat) =>
      otherAgent(locator) ??
      homesAgree((chat.movedFrom ?? chat).sourceHomeId, locator.sourceHomeId),
  );
  return (
    <>
      <Problem text={listing.problem.value} />
      <ul class="tree" aria-label="Branches">
        {chats.map((chat) => (
          <li key={chat.key}>
            <a href={chatPath(chat.key)} dir="auto">
              {chat.displayName}
            </a>
            <span class="facts">
              {chat.movedFrom && <ChatHost chat={chat} />}
              <span>{chat.model ?? "Not started"}</span>
              <time>{age(chat.updatedAt)}</time>
              {chat.key === usualKey && <span class="tag">Continue opens this</span>}
              <MessagesOnly chat={chat} />
              <ChatTags chat={chat} />
            </span>
          </li>
        ))}
      </ul>
      {hasMore && <button onClick={() => listing.more()}>Show more</button>}
    </>
  );
}
