import { useStore } from "../../ui/hooks";
import { ChatRow } from "../chats/Chats";
import { ChatListing } from "../chats/listing";

export function RunningChats() {
  const listing = useStore(() => new ChatListing({ includeHidden: true }), []);
  const running = listing.loaded.value?.sessions.filter((chat) => chat.runId) ?? [];
  return (
    <>
      {running.length > 0 && <h2>Chats</h2>}
      {running.map((chat) => (
        <ChatRow key={chat.key} chat={chat} />
      ))}
    </>
  );
}
