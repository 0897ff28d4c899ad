// The work that a full branch has from its source, which the chat itself keeps only the words of.

import { batch } from "@preact/signals";
import { homeOfCatalog } from "../../gateway/catalogs";
import { on } from "../../gateway/connection";
import type { Locator } from "../../gateway/locator";
import type { Chat } from "../../gateway/protocol";
import { coalesced, problemOf, reconcile, together } from "../../state/reconcile";
import { asPage } from "../transcript/pages";
import { Reading, type Query } from "../transcript/reading";

export const sourceOf = (chat: Chat): Locator => ({
  hostId: chat.hostId,
  threadId: chat.sourceThreadId ?? "",
  sourceHomeId: homeOfCatalog(chat.sourceCatalogId) ?? chat.sourceHomeId,
});

export class Source extends Reading {
  /** The last turn that the chat has. With none, it is no full branch, and nothing is read. */
  readonly lastTurnId: string | undefined;

  constructor(chat: Chat) {
    super(sourceOf(chat));
    this.lastTurnId = chat.history === "full" ? chat.sourceTurnId : undefined;
  }

  follow(): () => void {
    return together(reconcile(this.#open), on("node.changed", this.#open));
  }

  /** Those turns never change, so they are asked for only until they have come. */
  #open = coalesced(async () => {
    if (!this.lastTurnId) return;
    if (this.pages.peek()) return void (this.problem.value = undefined); // So paging tries again.
    try {
      const read = await this.read({});
      batch(() => {
        this.pages.value = [asPage(read)];
        this.older.value = read.nextCursor;
        this.problem.value = undefined;
      });
    } catch (error) {
      this.problem.value = problemOf(error);
    }
  });

  protected override read(query: Query) {
    const throughTurnId = query.cursor ? undefined : this.lastTurnId;
    return super.read({ ...query, throughTurnId });
  }
}
