// One thread's row and transcript. Pages are kept oldest first, each in time order.

import { batch, signal } from "@preact/signals";
import { call, on } from "../gateway/session";
import type { Item, Locator, Row, Transcript } from "../gateway/shapes";
import { coalesced, problemOf, reconcile, together } from "./reconcile";

export interface Page {
  key: string;
  items: Item[];
  /** The cursor that gave the page, which is where to look for one of its items. */
  cursor?: string;
  /** How a turn ended, by the id of its last item, if it did not complete. */
  endings: Map<string, string>;
}

export class Thread {
  readonly row = signal<Row | undefined>(undefined);
  readonly label = signal("");
  readonly pages = signal<Page[] | undefined>(undefined);
  readonly older = signal<string | undefined>(undefined);
  readonly problem = signal<string | undefined>(undefined);
  #paging = false;

  constructor(readonly locator: Locator) {}

  follow(): () => void {
    return together(
      reconcile(this.#refresh),
      on(
        "sessions.catalog.changed",
        ({ hostId }) => hostId === this.locator.hostId && this.#refresh(),
      ),
    );
  }

  async loadOlder() {
    const cursor = this.older.peek();
    if (!cursor || this.#paging) return;
    this.#paging = true;
    try {
      const read = await this.#read({ cursor });
      const pages = this.pages.peek() ?? [];
      this.#paging = false;
      if (this.older.peek() !== cursor) return;
      batch(() => {
        this.pages.value = [asPage(read, cursor, pages[0]?.items[0]?.turnId), ...pages];
        this.older.value = read.nextCursor;
      });
    } catch (error) {
      this.#paging = false;
      this.problem.value = problemOf(error);
    }
  }

  async whole(item: Item, page: Page): Promise<Item> {
    return (await this.#read({ itemId: item.id, cursor: page.cursor })).items[0] ?? item;
  }

  #refresh = coalesced(async () => {
    const [row, read] = await Promise.allSettled([
      call("sessions.catalog.get", { catalogId: "codex", ...this.locator }),
      this.#read({}),
    ]);
    batch(() => {
      if (row.status === "fulfilled") this.row.value = row.value;
      else if (row.reason.reason === "NOT_FOUND") this.row.value = undefined;
      this.problem.value = read.status === "rejected" ? problemOf(read.reason) : undefined;
      if (read.status === "fulfilled") this.#takeNewest(read.value);
    });
  });

  /** Add what is new below what the reader has. If there is a gap between them, start again. */
  #takeNewest(read: Transcript) {
    const fresh = asPage(read);
    const pages = this.pages.peek() ?? [];
    const lastId = pages.at(-1)?.items.at(-1)?.id;
    const at = fresh.items.findIndex((item) => item.id === lastId);
    this.label.value = read.label;
    if (at < 0) {
      this.pages.value = [fresh];
      this.older.value = read.nextCursor;
      return;
    }
    const updated = new Map(fresh.items.map((item) => [item.id, item]));
    const kept = pages.map((page) => {
      if (!page.items.some((item) => updated.has(item.id))) return page;
      const endings = [...page.endings].filter(([id]) => !updated.has(id));
      const items = page.items.map((item) => updated.get(item.id) ?? item);
      return { ...page, items, endings: new Map([...endings, ...fresh.endings]) };
    });
    const items = fresh.items.slice(at + 1);
    this.pages.value = items[0] ? [...kept, { ...fresh, key: items[0].id, items }] : kept;
  }

  #read(params: object) {
    return call("sessions.catalog.read", { catalogId: "codex", ...this.locator, ...params });
  }
}

function asPage(read: Transcript, cursor?: string, continuedTurnId?: string): Page {
  const endings = new Map<string, string>();
  for (const turn of read.turns) {
    const last = read.items.find((item) => item.turnId === turn.id);
    if (last && turn.status !== "completed" && turn.id !== continuedTurnId) {
      // Codex reports a turn that runs in another process as interrupted, but with no end.
      endings.set(last.id, turn.completedAt ? turn.status : "unfinished");
    }
  }
  return { key: read.items.at(-1)?.id ?? "empty", items: read.items.toReversed(), cursor, endings };
}
