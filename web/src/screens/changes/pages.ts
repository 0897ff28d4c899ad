// One file's diff. A page is fetched when a line of it comes into view.

import { signal } from "@preact/signals";
import type { ChangedFile, FileDiff } from "../../gateway/protocol";
import { problemOf } from "../../state/reconcile";
import type { Changeset } from "./changeset";

export const LINES_A_PAGE = 1000;
/** A browser limits an element's height, so a longer diff grows only as it is read. */
const MOST_LINES_AHEAD = 500_000;

export class Pages {
  readonly #byOffset = signal<ReadonlyMap<number, FileDiff>>(new Map());
  readonly #askedAt = new Map<number, number>();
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

  /** A page of an earlier revision stays in view until its successor is there. */
  async need(offset: number, revision: number) {
    if (this.#askedAt.get(offset) === revision) return;
    this.#askedAt.set(offset, revision);
    try {
      const page = await this.changeset.diff(this.path, offset);
      if (this.#askedAt.get(offset) !== revision) return;
      this.problem.value = undefined;
      const known = this.#byOffset.peek();
      if (JSON.stringify(known.get(offset)) === JSON.stringify(page)) return;
      const current = [...known].filter(([at]) => !at || this.#askedAt.get(at) === revision);
      this.#byOffset.value = new Map(current).set(offset, page);
    } catch (error) {
      this.problem.value = problemOf(error);
    }
  }
}
