import { useRef } from "preact/hooks";
import { samePlace } from "../../gateway/locator";
import type { Chat } from "../../gateway/protocol";
import { address, listFilters, openPlace, placePath, setFilters } from "../../state/route";
import { Option } from "../../ui/fields";
import { useStore } from "../../ui/hooks";
import { Empty, Problem, Waiting } from "../../ui/Notice";
import { ChatHost, InFolder, InHome } from "../../ui/OnHost";
import { SearchBox } from "../../ui/SearchBox";
import { Windowed } from "../../ui/Windowed";
import { age } from "../../ui/words";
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
    <section class="list" aria-label="Chats">
      <div class="filters" role="search">
        <div class="search-line">
          <SearchBox
            label="Search chats"
            placeholder="Search the names of chats"
            search={search}
            answered={shown === listing && !!listed}
          />
          <NewChatButton compact />
        </div>
        <Option checked={includeHidden} onChange={(on) => setFilters({ hidden: on ? "1" : "" })}>
          Show archived
        </Option>
      </div>
      <Problem text={shown.problem.value} />
      {!listed && !shown.problem.value && <Waiting text="Loading your chats…" />}
      {listed && (
        <Windowed
          key={JSON.stringify(shown.query)}
          label="Chat list"
          ofRows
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

function ChatRow({ chat }: { chat: Chat }) {
  const place = { sessionKey: chat.key };
  return (
    <a
      class="row"
      href={placePath(place, listFilters())}
      aria-current={samePlace(place, openPlace.value) ? "page" : undefined}
    >
      <strong dir="auto">
        <ChatName chat={chat} />
      </strong>
      <time>{age(chat.updatedAt)}</time>
      <span class="facts">
        <ChatHost chat={chat} />
        <InHome hostId={chat.hostId} sourceHomeId={chat.sourceHomeId} />
        <InFolder cwd={chat.cwd} />
        <span>{chat.model ?? "Not started"}</span>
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
      Start a new chat, or open one of your <a href="/">sessions</a> and continue it.
    </Empty>
  );
}
