// One file's diff. A page is fetched when a line of it comes into view.

import { signal } from "@preact/signals";
import type { ChangedFile, FileDiff } from "../../gateway/protocol";
import { coalesced, problemOf } from "../../state/reconcile";
import type { Changeset } from "./changeset";

export const LINES_A_PAGE = 1000;
/** A browser limits an element's height, so a longer diff grows only as it is read. */
const MOST_LINES_AHEAD = 500_000;

export class Pages {
  readonly #byOffset = signal<ReadonlyMap<number, FileDiff>>(new Map());
  readonly #askedAt = new Map<number, number>();
  readonly #wishes = new Set<{ offset: number }>();
  readonly problem = signal<string | undefined>(undefined);

  constructor(
    readonly changeset: Changeset,
    readonly path: string,
  ) {}

  at = (offset: number) => this.#byOffset.value.get(offset);

  /** Until the last page has come, this is the least that the diff can have. */
  length({ added, removed }: ChangedFile): number {
    let least = Math.min(added + removed, MOST_LINES_AHEAD);
    for (const [offset, { lines, nextOffset }] of this.#byOffset.value) {
      if (nextOffset) least = Math.max(least, nextOffset + 1);
      else if (lines.length) least = Math.max(least, offset + lines.length);
    }
    return least;
  }

  /** Keep a page up to date, until the function that this gives is called. */
  want(offset: number): () => void {
    const wish = { offset };
    this.#wishes.add(wish);
    this.#fetchNext();
    return () => void this.#wishes.delete(wish);
  }

  /** One at a time, so that the pages that were only scrolled past are never asked for. */
  #fetchNext = coalesced(async () => {
    const revision = this.changeset.revision.peek();
    const wish = [...this.#wishes].find(({ offset }) => this.#askedAt.get(offset) !== revision);
    if (!wish) return;
    this.#askedAt.set(wish.offset, revision);
    try {
      this.#keep(wish.offset, await this.changeset.diff(this.path, wish.offset), revision);
      this.problem.value = undefined;
    } catch (error) {
      this.problem.value = problemOf(error);
    }
    this.#fetchNext();
  });

  /** If the file has changed again, the pages of earlier revisions no longer fit. */
  #keep(offset: number, page: FileDiff, revision: number) {
    const known = this.#byOffset.peek();
    if (JSON.stringify(known.get(offset)) === JSON.stringify(page)) return;
    const fitting = [...known].filter(([at]) => !at || this.#askedAt.get(at) === revision);
    this.#byOffset.value = new Map(fitting).set(offset, page);
  }
}
