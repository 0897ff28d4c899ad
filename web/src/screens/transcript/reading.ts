// What has been read of a thread, back from some point. Pages are oldest first, each in time order.

import { batch, signal } from "@preact/signals";
import { call } from "../../gateway/connection";
import type { Locator } from "../../gateway/locator";
import type { Item, Read } from "../../gateway/protocol";
import { problemOf } from "../../state/reconcile";
import { asPage, type Page } from "./pages";

export type Query = Omit<Read, keyof Locator>;

export class Reading {
  readonly pages = signal<Page[] | undefined>(undefined);
  readonly older = signal<string | undefined>(undefined);
  readonly problem = signal<string | undefined>(undefined);
  #paging = false;

  constructor(readonly locator: Locator) {}

  async loadOlder() {
    const cursor = this.older.peek();
    if (!cursor || this.#paging) return;
    this.#paging = true;
    try {
      const read = await this.read({ cursor });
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
    return (await this.read({ itemId: item.id, cursor: page.cursor })).items[0] ?? item;
  }

  protected read(query: Query) {
    return call("sessions.catalog.read", { ...this.locator, ...query, archived: true });
  }
}
