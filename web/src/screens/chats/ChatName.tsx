import type { Chat } from "../../gateway/protocol";

/** Where there is no room, the title is cut short, and not what tells its branches apart. */
export function ChatName({ chat: { displayName, variant } }: { chat: Chat }) {
  const ending = ` (${variant})`;
  if (!variant || !displayName.endsWith(ending)) return <>{displayName}</>;
  return (
    <span class="chat-name">
      <span>{displayName.slice(0, -ending.length)}</span>
      <span>{ending}</span>
    </span>
  );
}
