// Where a thread is: on a host and, if that has several, in one of its homes.

import type { Match, Session } from "./protocol";

export const LOCAL_HOST = "gateway:local";
export const DEFAULT_HOME = "default";
/** The home of ordinary chats, whose threads can be read by their ids. */
export const AGENT_HOME = ":agent";

export type Locator = Match;
type ThreadOnHost = Omit<Locator, "hostId">;

export const locate = (hostId: string, { threadId, sourceHomeId }: ThreadOnHost): Locator => ({
  hostId,
  threadId,
  sourceHomeId,
});

/** What tells a row from the others of its host. */
export const rowKey = ({ threadId, sourceHomeId = DEFAULT_HOME }: ThreadOnHost) =>
  `${threadId} ${sourceHomeId}`;

/** Whatever names no home, as a terminal's request does, may be in any. */
export const homesAgree = (a?: string | null, b?: string | null) => !a || !b || a === b;

export const sameThread = (a: Locator, b?: Locator) =>
  a.hostId === b?.hostId && a.threadId === b.threadId && homesAgree(a.sourceHomeId, b.sourceHomeId);

/** Where a session is: a chat has a key, and any other has a locator. */
export type Place = Locator | { sessionKey: string };

export const placeOf = ({ sessionKey, hostId, threadId = "", sourceHomeId }: Session): Place =>
  sessionKey ? { sessionKey } : { hostId, threadId, sourceHomeId };

export function samePlace(a: Place, b?: Place): boolean {
  if (!b) return false;
  if ("sessionKey" in a) return "sessionKey" in b && a.sessionKey === b.sessionKey;
  return !("sessionKey" in b) && sameThread(a, b);
}
