// What can be done to a session. A row's menu, the keys and the palette all offer these.

import { signal } from "@preact/signals";
import { otherAgent } from "../../gateway/catalogs";
import { placeOf, samePlace } from "../../gateway/locator";
import type { Session } from "../../gateway/protocol";
import { canBeRead, markUnread, opened } from "../../state/opened";
import { go, openPlace, placePath } from "../../state/route";
import { keyOf, loaded, mark, unread } from "../../state/sessions";
import { shown } from "../../ui/focus";
import type { Command } from "../../ui/Command";
import { archiveMany } from "../tidy";

export const editing = signal<{ session: Session; field: "name" | "tags" } | undefined>(undefined);

/** Why something failed that has no dialog to say so in. */
export const failure = signal("");

export function attempt(work: Promise<unknown>) {
  failure.value = "";
  work.catch((error: Error) => (failure.value = error.message));
}

export function commandsFor(session: Session): Command[] {
  const { unread: isUnread, pinned } = session;
  const edit = (field: "name" | "tags") => () => (editing.value = { session, field });
  return [
    {
      name: isUnread ? "Mark as read" : "Mark as unread",
      icon: "mail",
      key: "U",
      run: () => attempt(markUnread(session, !isUnread)),
    },
    {
      name: pinned ? "Unpin" : "Pin",
      icon: "pin",
      key: "p",
      run: () => attempt(mark(session, { pinned: !pinned })),
    },
    { name: "Rename…", icon: "edit", key: "r", run: edit("name") },
    { name: "Tags…", icon: "tag", key: "t", run: edit("tags") },
  ];
}

export const canBeArchived = (session: Session) => !otherAgent(session);

/** The open session has its own way to be archived, so only a row's menu and the keys have this. */
export const archiving = (session: Session): Command[] =>
  canBeArchived(session)
    ? [{ name: "Archive…", icon: "archive", key: "e", run: () => void archiveMany([session]) }]
    : [];

export function focusedSession(): Session | undefined {
  const key = document.activeElement?.closest<HTMLElement>("[data-session]")?.dataset.session;
  return key ? loaded(key) : undefined;
}

/** The session that a key acts on. */
export const sessionInHand = () => focusedSession() ?? opened.peek();

export function nextUnread(): Session | undefined {
  const others = unread.peek().filter((session) => !samePlace(placeOf(session), openPlace.peek()));
  return others.find(canBeRead) ?? others[0];
}

export function openNextUnread() {
  const next = nextUnread();
  if (!next) return;
  shown(`[data-session="${CSS.escape(keyOf(next))}"] .row`)[0]?.focus();
  go(placePath(placeOf(next)));
}
