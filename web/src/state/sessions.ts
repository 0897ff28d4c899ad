// The gateway's one list of sessions, and what the operator marks them with.

import { batch, computed, signal } from "@preact/signals";
import { call, may, on } from "../gateway/connection";
import { placeOf, rowKey, samePlace, type Place } from "../gateway/locator";
import type { HostState, ListSessions, Mark, Session } from "../gateway/protocol";
import { forgetProjects, noteProjectsOf } from "./projects";
import { paced, problemOf, reconcile, together } from "./reconcile";

const PAGE = 100;
const LARGEST_PAGE = 1000;
const REST_MS = 300;
const TAGS_REST_MS = 1000;

export type Query = Omit<ListSessions, "limit" | "cursor">;
export type Marks = Pick<Mark, "unread" | "pinned" | "name" | "tags">;

export const keyOf = ({ sessionKey, hostId, threadId = "", sourceHomeId }: Session) =>
  sessionKey ?? `${hostId} ${rowKey({ threadId, sourceHomeId })}`;

export const isLive = ({ state }: Session) => state === "needsYou" || state === "running";

export const hostStates = signal<HostState[]>([]);
export const tags = signal<string[]>([]);

const live = new Set<Feed>();

/** One query of the list, kept up to date and paged. */
export class Feed {
  readonly sessions = signal<Session[] | undefined>(undefined);
  readonly cursor = signal<string | undefined>(undefined);
  readonly problem = signal<string | undefined>(undefined);
  #paging = false;
  #wantsAll = false;

  constructor(
    readonly query: Query,
    readonly pageSize = PAGE,
    /** How many to load at first, if that is more than a page. */
    readonly firstDepth = 0,
  ) {}

  follow(): () => void {
    live.add(this);
    return together(
      reconcile(this.refreshAll),
      whenChanged(this.#refresh),
      () => live.delete(this),
      () => (this.sessions.value = undefined),
    );
  }

  async more() {
    const cursor = this.cursor.peek();
    if (!cursor || this.#paging || this.problem.peek()) return;
    this.#paging = true;
    const page = await this.#ask(this.pageSize, cursor);
    this.#paging = false;
    if (page && cursor === this.cursor.peek()) {
      this.#show(joined(this.sessions.peek() ?? [], page.sessions), page.nextCursor);
    }
  }

  /** A change costs only the first page, however deep the list is. This asks for the others too. */
  refreshAll = () => {
    this.#wantsAll = true;
    this.#refresh();
  };

  #refresh = paced(async () => {
    const depth = this.#wantsAll ? (this.sessions.peek()?.length ?? this.firstDepth) : 0;
    this.#wantsAll = false;
    const fresh = await this.#ask(Math.min(Math.max(depth, this.pageSize), LARGEST_PAGE));
    if (!fresh) return;
    const older = fresh.nextCursor ? below(fresh.sessions, this.sessions.peek() ?? []) : [];
    const sessions = joined(fresh.sessions, older.map(withoutNews));
    this.#show(sessions, older.length ? this.cursor.peek() : fresh.nextCursor);
  }, REST_MS);

  async #ask(limit: number, cursor?: string) {
    if (!may("write")) return undefined;
    try {
      const page = await call("sessions.overview", { ...this.query, limit, cursor });
      this.problem.value = undefined;
      if (this === inbox) hostStates.value = page.hosts;
      noteProjectsOf(page.sessions);
      return page;
    } catch (error) {
      this.problem.value = problemOf(error);
      return undefined;
    }
  }

  #show(sessions: Session[], cursor?: string) {
    batch(() => {
      this.sessions.value = sessions;
      this.cursor.value = cursor;
    });
  }
}

function joined(first: Session[], rest: Session[]): Session[] {
  const keys = new Set(first.map(keyOf));
  return [...first, ...rest.filter((session) => !keys.has(keyOf(session)))];
}

/** The rows that were loaded after the last of the fresh ones. */
function below(fresh: Session[], old: Session[]): Session[] {
  const last = fresh.at(-1);
  const seam = last ? old.findIndex((session) => keyOf(session) === keyOf(last)) : -1;
  return seam < 0 ? [] : old.slice(seam + 1);
}

/** A row that was not asked for again must not claim news. The inbox has it, if it has any. */
const withoutNews = (session: Session): Session =>
  session.unread || isLive(session)
    ? { ...session, unread: false, state: isLive(session) ? "unknown" : session.state }
    : session;

/** A hidden tab catches up when it is shown again. */
export const whenChanged = (refresh: () => void) =>
  on("sessions.overview.changed", () => document.hidden || refresh());

/** All that waits, runs or is unread. */
export const inbox: Feed = new Feed({ inbox: true }, LARGEST_PAGE);

export const unread = computed(() => inbox.sessions.value?.filter((each) => each.unread) ?? []);

export const loaded = (key: string) =>
  [...live].flatMap((feed) => feed.sessions.peek() ?? []).find((each) => keyOf(each) === key);

const refreshTags = paced(async () => {
  const answer = may("write") && (await call("sessions.tags").catch(() => undefined));
  if (answer) tags.value = answer.tags;
}, TAGS_REST_MS);

export function followSessions(): () => void {
  return together(
    reconcile(() => may("write") && call("sessions.overview.subscribe").catch(() => {})),
    inbox.follow(),
    on("tidy.changed", ({ state }) => state !== "running" && refreshSessions()),
    reconcile(refreshTags),
    whenChanged(refreshTags),
    forgetProjects,
  );
}

function rewrite(change: (session: Session) => Session | []) {
  batch(() => live.forEach(({ sessions }) => (sessions.value = sessions.peek()?.flatMap(change))));
}

/** What the operator has done shows at once, however far down its row is. */
export const dropSession = (place: Place) =>
  rewrite((session) => (samePlace(place, placeOf(session)) ? [] : session));

const refreshSessions = () => live.forEach((feed) => feed.refreshAll());

export async function mark(session: Session, marks: Marks) {
  await call("sessions.mark", { ...placeOf(session), ...marks });
  if ("name" in marks || "tags" in marks) return refreshSessions(); // The gateway tidies these.
  rewrite((each) => (keyOf(each) === keyOf(session) ? { ...each, ...marks } : each));
}

export async function markAllRead() {
  await call("sessions.mark.allRead");
  rewrite((session) => ({ ...session, unread: false }));
}
