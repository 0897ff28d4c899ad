// The open session as the list knows it. Looking at it is what marks it as read.

import { computed, effect, signal, untracked } from "@preact/signals";
import { call, may } from "../gateway/connection";
import { samePlace, type Place } from "../gateway/locator";
import type { Session } from "../gateway/protocol";
import { paced, reconcile, together } from "./reconcile";
import { openPlace } from "./route";
import { hostStates, keyOf, mark, whenChanged } from "./sessions";

const REST_MS = 300;

/** An archived session has none, and neither has a sub-agent's. */
export const opened = signal<Session | undefined>(undefined);

/** The open session, if it was unread at some time since it was opened. */
export const justRead = signal<Session | undefined>(undefined);

let keptUnread = false;

/** The gateway has a copy of each chat, but any other session is read from its machine. */
export const canBeRead = ({ sessionKey, hostId }: Partial<Session>) =>
  !!sessionKey || hostStates.value.some((host) => host.hostId === hostId && host.connected);

/** Marked as unread while it is open, it stays so until it is opened again or runs. */
export function markUnread(session: Session, unread: boolean) {
  const open = opened.peek();
  if (open && keyOf(open) === keyOf(session)) keptUnread = unread;
  return mark(session, { unread });
}

export function followOpened(): () => void {
  let followed: Place | undefined;
  let stop: (() => void) | undefined;
  const unwatch = effect(() => {
    const place = openPlace.value;
    if (place && samePlace(place, followed) && homeOf(place) === homeOf(followed)) return;
    stop?.();
    followed = place;
    stop = place && untracked(() => follow(place));
  });
  return together(unwatch, () => stop?.());
}

const homeOf = (place?: Place) => place && "hostId" in place && place.sourceHomeId;

function follow(place: Place): () => void {
  let isOpen = true;
  keptUnread = false;
  const isShown = computed(() => canBeRead(place));
  const refresh = paced(async () => {
    if (!isOpen || !may("write")) return;
    const session = await call("sessions.overview.get", place).catch(() => undefined);
    if (!isOpen) return;
    opened.value = session;
    if (session?.state === "running") keptUnread = false;
    if (!session?.unread || keptUnread || document.hidden || !isShown.peek()) return;
    justRead.value = session;
    await mark(session, { unread: false }).catch(() => {}); // The next refresh tries again.
  }, REST_MS);
  return together(reconcile(refresh), whenChanged(refresh), isShown.subscribe(refresh), () => {
    isOpen = false;
    opened.value = justRead.value = undefined;
  });
}
