// One query of the chats, kept up to date and paged.

import { signal } from "@preact/signals";
import { call, on } from "../../gateway/connection";
import type { Chat, ChatChange, Chats, ListChats } from "../../gateway/protocol";
import { coalesced, problemOf, reconcile, together } from "../../state/reconcile";

const PAGE = 100;

type Query = Omit<ListChats, "limit" | "offset">;

/** However deep the list is, a change costs its first page and at most one more chat. */
export class ChatListing {
  readonly loaded = signal<Chats | undefined>(undefined);
  readonly problem = signal<string | undefined>(undefined);
  #paging = false;

  constructor(readonly query: Query) {}

  follow(): () => void {
    return together(
      reconcile(this.#refresh),
      on("sessions.changed", this.#changed),
      on("node.changed", this.#refresh),
    );
  }

  async more() {
    const { sessions = [], hasMore } = this.loaded.peek() ?? {};
    if (!hasMore || this.#paging || this.problem.peek()) return;
    this.#paging = true;
    const page = await this.#page(sessions.length);
    const now = this.loaded.peek()!.sessions;
    this.#paging = false;
    if (page && now.length >= sessions.length) {
      this.loaded.value = { ...page, sessions: joined(now, page.sessions) };
    } else if (page) void this.more(); // The list shrank meanwhile, so this page would leave a gap.
  }

  #refresh = coalesced(async () => {
    const fresh = await this.#page(0);
    if (!fresh) return;
    const old = this.loaded.peek();
    const seam = old?.sessions.findIndex(({ key }) => key === fresh.sessions.at(-1)?.key) ?? -1;
    const older = fresh.hasMore && seam >= 0 ? old!.sessions.slice(seam + 1) : [];
    this.loaded.value = older.length ? { ...old!, sessions: joined(fresh.sessions, older) } : fresh;
  });

  #changed = ({ sessionKey: key, deleted }: ChatChange) => {
    const at = this.loaded.peek()?.sessions.findIndex((chat) => chat.key === key) ?? -1;
    if (deleted) this.#replace(key, []);
    else if (at >= PAGE) {
      call("sessions.get", { key }).then(
        (chat) => this.#replace(key, chat.hidden && !this.query.includeHidden ? [] : [chat]),
        () => {}, // It was deleted since, which has an event of its own.
      );
    }
    this.#refresh();
  };

  #replace(key: string, chats: Chat[]) {
    const old = this.loaded.peek();
    this.loaded.value = old && {
      ...old,
      sessions: old.sessions.flatMap((chat) => (chat.key === key ? chats : chat)),
    };
  }

  async #page(offset: number): Promise<Chats | undefined> {
    try {
      const page = await call("sessions.list", { ...this.query, limit: PAGE, offset });
      this.problem.value = undefined;
      return page;
    } catch (error) {
      this.problem.value = problemOf(error);
      return undefined;
    }
  }
}

function joined(first: Chat[], rest: Chat[]): Chat[] {
  const keys = new Set(first.map(({ key }) => key));
  return [...first, ...rest.filter(({ key }) => !keys.has(key))];
}
