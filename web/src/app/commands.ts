// All that the palette offers, and that a key can do when no control on the screen has that key.

import { signal } from "@preact/signals";
import { denied } from "../gateway/connection";
import { askForNewChat, hostInView } from "../screens/chats/NewChat";
import { toggle } from "../screens/home/choosing";
import {
  archiving,
  attempt,
  commandsFor,
  focusedSession,
  nextUnread,
  openNextUnread,
  sessionInHand,
} from "../screens/home/commands";
import { groupBy } from "../screens/home/Home";
import { go, list } from "../state/route";
import { keyOf, markAllRead, unread } from "../state/sessions";
import { shown } from "../ui/focus";
import { commandsInView, type Command } from "../ui/Command";
import { nameOf } from "../ui/words";
import { openScreens, type Screen } from "./screens";

export const IS_MAC = /Mac|iPhone|iPad/.test(navigator.userAgent);
export const MODIFIER = IS_MAC ? "⌘" : "Ctrl";

export const showingKeys = signal(false);
export const showingPalette = signal(false);

const goingTo = ({ name, icon, path }: Screen, at: number): Command => ({
  name,
  icon,
  key: at < 9 ? String(at + 1) : undefined,
  run: () => go(`/${path}`),
});

export function commands(): Command[] {
  return [
    ...(denied("write") ? [] : onSessions()),
    ...openScreens().map(goingTo),
    { name: "Show the keys", icon: "sliders", key: "?", run: () => (showingKeys.value = true) },
  ];
}

function onSessions(): Command[] {
  const [inHand, focused] = [sessionInHand(), focusedSession()];
  const offered: (Command | false | undefined)[] = [
    nextUnread() && { name: "Open the next unread", icon: "mail", key: "u", run: openNextUnread },
    { name: "New chat", icon: "plus", key: "n", run: () => askForNewChat(hostInView()) },
    { name: "Search", icon: "search", key: "/", run: search },
    ...[...commandsInView].flat(),
    ...(inHand
      ? [...commandsFor(inHand), ...archiving(inHand)].map((each) => ({
          ...each,
          detail: nameOf(inHand),
        }))
      : []),
    focused && { name: "Choose", icon: "check", key: "x", run: () => toggle(keyOf(focused)) },
    unread.peek().length > 0 && {
      name: "Mark all as read",
      icon: "checks",
      run: () => attempt(markAllRead()),
    },
    ...(["time", "project", "machine"] as const).map(
      (by): Command | false =>
        list.peek() === "/" && { name: `Group by ${by}`, icon: "list", run: () => groupBy(by) },
    ),
  ];
  return offered.filter((command) => !!command);
}

function search() {
  const box = () => shown("[type=search]")[0];
  if (!box()) go("/");
  setTimeout(() => box()?.focus());
}
