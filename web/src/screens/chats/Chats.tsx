import { useRef } from "preact/hooks";
import type { Chat } from "../../gateway/protocol";
import { address, chatPath, setFilters } from "../../state/route";
import { Heading } from "../../ui/Heading";
import { useStore } from "../../ui/hooks";
import { Icon } from "../../ui/Icon";
import { Empty, Problem, Waiting } from "../../ui/Notice";
import { ChatHost, InHome } from "../../ui/OnHost";
import { SearchBox } from "../../ui/SearchBox";
import { Windowed } from "../../ui/Windowed";
import { age, folderName } from "../../ui/words";
import { ChatName } from "./ChatName";
import { ChatTags } from "./ChatTags";
import { ChatListing } from "./listing";
import { NewChatButton } from "./NewChat";

const ROWS_PER_BLOCK = 10;

export function Chats() {
  const search = address.value.searchParams.get("q") || undefined;
  const includeHidden = address.value.searchParams.has("hidden");
  const listing = useStore(
    () => new ChatListing({ search, includeHidden }),
    [search, includeHidden],
  );
  // The last answer stays in view until the next has come, so that typing does not flicker.
  const answered = useRef(listing);
  if (listing.loaded.value || listing.problem.value) answered.current = listing;
  const shown = answered.current;
  const listed = shown.loaded.value?.sessions;
  return (
    <section class="detail" aria-label="Chats">
      <Heading title="Chats" controls={<NewChatButton />} />
      <div class="chat-filters" role="search">
        <SearchBox
          label="Search chats"
          placeholder="Search names"
          search={search}
          answered={shown === listing && !!listed}
        />
        <label>
          <input
            type="checkbox"
            checked={includeHidden}
            onChange={() => setFilters({ hidden: includeHidden ? "" : "1" })}
          />
          Show hidden
        </label>
      </div>
      <Problem text={shown.problem.value} />
      {!listed && !shown.problem.value && <Waiting text="Loading your chats…" />}
      {listed && (
        <Windowed
          key={JSON.stringify(shown.query)}
          label="Chat list"
          blocks={blocksOf(listed)}
          onNearEnd={() => void shown.more()}
          draw={({ chats }) => chats.map((chat) => <ChatRow key={chat.key} chat={chat} />)}
          after={listed.length === 0 && <NoChats searched={!!shown.query.search} />}
        />
      )}
    </section>
  );
}

const blocksOf = (chats: Chat[]) =>
  Array.from({ length: Math.ceil(chats.length / ROWS_PER_BLOCK) }, (_, at) => ({
    key: String(at),
    chats: chats.slice(at * ROWS_PER_BLOCK, (at + 1) * ROWS_PER_BLOCK),
  }));

export function ChatRow({ chat }: { chat: Chat }) {
  return (
    <a class="row of-chat" href={chatPath(chat.key)}>
      <strong dir="auto">
        <ChatName chat={chat} />
      </strong>
      <time>{age(chat.updatedAt)}</time>
      <span class="facts">
        <ChatHost chat={chat} />
        <InHome hostId={chat.hostId} sourceHomeId={chat.sourceHomeId} />
        <span title={chat.cwd}>
          <Icon name="folder" /> {folderName(chat.cwd)}
        </span>
        <span>
          {chat.modelLocked && <Icon name="lock" />} {chat.model ?? "Not started"}
        </span>
        <ChatTags chat={chat} />
      </span>
    </a>
  );
}

function NoChats({ searched }: { searched: boolean }) {
  return searched ? (
    <Empty title="Nothing matches">Search looks at names only. Try fewer words.</Empty>
  ) : (
    <Empty title="No chats yet">
      Start a new chat, or open one of your <a href="/sessions">sessions</a> and continue it.
    </Empty>
  );
}
