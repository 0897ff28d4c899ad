import { denied } from "../gateway/connection";
import { NewChatButton } from "../screens/chats/NewChat";
import { waitingCount } from "../state/notifications";
import { list, segments } from "../state/route";
import { unread } from "../state/sessions";
import { Icon } from "../ui/Icon";
import { Menu } from "../ui/Menu";
import { MODIFIER, showingKeys, showingPalette } from "./commands";
import { openScreens } from "./screens";
import { Folders, NewestByMachine, RecentChats } from "./Shortcuts";

/** A phone's fourth tab has all the other screens. */
const TABS = 3;

export function Sidebar() {
  const current = list.value?.slice(1) ?? segments()[0];
  const screens = openScreens();
  const others = screens.slice(TABS);
  return (
    <nav class="sidebar" aria-label="Main">
      <div class="brand">
        <img src="/icon.svg" alt="" /> Pilothouse
      </div>
      <NewChatButton />
      <div class="places">
        {screens.map(({ path, name, icon }, at) => (
          <a
            key={path}
            class={at < TABS ? undefined : "if-wide"}
            href={`/${path}`}
            aria-current={current === path || undefined}
          >
            <Icon name={icon} />
            <span>{name}</span> <Count path={path} />
          </a>
        ))}
        {others.length > 0 && (
          <Menu label="More" caption="More">
            {others.map(({ path, name, icon }) => (
              <a key={path} href={`/${path}`} aria-current={current === path || undefined}>
                <Icon name={icon} /> {name}
              </a>
            ))}
          </Menu>
        )}
      </div>
      <div class="recent">
        {list.value === "/sessions" ? (
          <RecentChats />
        ) : list.value === "/chats" ? (
          !denied("write") && <NewestByMachine />
        ) : list.value === "/" ? (
          <Folders />
        ) : (
          <>
            <RecentChats />
            {!denied("write") && <NewestByMachine />}
          </>
        )}
      </div>
      <div class="helps">
        <button class="quiet" onClick={() => (showingPalette.value = true)}>
          Commands <kbd>{MODIFIER} K</kbd>
        </button>
        <button class="quiet" onClick={() => (showingKeys.value = true)}>
          Keys <kbd>?</kbd>
        </button>
      </div>
    </nav>
  );
}

function Count({ path }: { path: string }) {
  const fresh = unread.value.length;
  const waiting = waitingCount.value;
  if (path === "needs-you" && waiting) return <span class="count">{waiting}</span>;
  return path === "" && fresh ? (
    <span class="count calm">
      {fresh} <span class="unseen">unread</span>
    </span>
  ) : null;
}
