import type { ComponentChildren } from "preact";
import { LOCAL_HOST, locate } from "../gateway/locator";
import { ChatName } from "../screens/chats/ChatName";
import { ChatTags } from "../screens/chats/ChatTags";
import { NewChatButton } from "../screens/chats/NewChat";
import { isIndexing } from "../state/catalog";
import { chats, newest, requests } from "../state/shell";
import { address, chatPath, sameView, segments, threadPath } from "../state/route";
import { Icon } from "../ui/Icon";
import { ChatHost, InHome } from "../ui/OnHost";
import { titleOf } from "../ui/words";
import { showingKeys } from "./Keys";
import { isOpen, SCREENS } from "./screens";

const CHATS_SHOWN = 8;

export function Sidebar() {
  const [screen = "sessions"] = segments();
  const waiting = requests.value?.length;
  const recentChats = chats.value?.sessions.slice(0, CHATS_SHOWN) ?? [];
  return (
    <nav class="sidebar" aria-label="Main">
      <div class="brand">
        <img src="/icon.svg" alt="" /> Pilothouse
      </div>
      <NewChatButton />
      <div class="places">
        {SCREENS.filter(isOpen).map(({ path, name, icon, wideOnly }) => (
          <a
            key={path}
            class={wideOnly ? "if-wide" : undefined}
            href={`/${path}`}
            aria-keyshortcuts={String(SCREENS.findIndex((each) => each.path === path) + 1)}
            aria-current={screen === path || undefined}
          >
            <Icon name={icon} />
            <span>{name}</span>{" "}
            {path === "needs-you" && !!waiting && <span class="count">{waiting}</span>}
          </a>
        ))}
      </div>
      <div class="recent">
        {recentChats.length > 0 && <h2>Recent chats</h2>}
        {recentChats.map((chat) => (
          <Shortcut
            key={chat.key}
            to={chatPath(chat.key)}
            title={chat.displayName}
            name={<ChatName chat={chat} />}
          >
            <ChatTags chat={chat} />
            {chat.hostId !== LOCAL_HOST && <ChatHost chat={chat} />}
          </Shortcut>
        ))}
        {newest.value?.hosts.value?.map((host) => (
          <>
            <h2 dir="auto">{host.label}</h2>
            {host.sessions.map((row) => (
              <Shortcut to={threadPath(locate(host.hostId, row))} title={titleOf(row)}>
                <InHome hostId={host.hostId} sourceHomeId={row.sourceHomeId} />
              </Shortcut>
            ))}
            {host.error && (
              <p title={host.error.message}>
                {isIndexing(host) ? "Indexing…" : host.connected ? "Unavailable" : "Offline"}
              </p>
            )}
          </>
        ))}
      </div>
      <button class="quiet" onClick={() => (showingKeys.value = true)}>
        <kbd>?</kbd> Keys
      </button>
    </nav>
  );
}

function Shortcut(props: {
  to: string;
  title: string;
  name?: ComponentChildren;
  children?: ComponentChildren;
}) {
  return (
    <a
      href={props.to}
      title={props.title}
      aria-current={sameView(address.value.href, props.to) ? "page" : undefined}
    >
      <span dir="auto">{props.name ?? props.title}</span>
      {props.children}
    </a>
  );
}
