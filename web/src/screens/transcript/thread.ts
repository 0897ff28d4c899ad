// One thread's row and transcript.

import { batch, signal } from "@preact/signals";
import { call, on } from "../../gateway/connection";
import { sameThread, type Locator } from "../../gateway/locator";
import type { Item, Row } from "../../gateway/protocol";
import type { Refusal } from "../../gateway/socket";
import { isListed, isRunning } from "../../state/catalog";
import { coalesced, poll, problemOf, reconcile, together } from "../../state/reconcile";
import type { Sought } from "../search/hits";
import { asPage, extended } from "./pages";
import { Reading } from "./reading";

const FOLLOW_MS = 1000;
const TAIL_ITEMS = 10;
const WIDEST_GAP_PAGES = 10;

export class Thread extends Reading {
  readonly row = signal<Row | undefined>(undefined);
  readonly label = signal("");
  /** Set while the pages stop short of the thread's end, as they may around a match. */
  readonly newer = signal<string | undefined>(undefined);
  /** The match that the pages were opened at, and its whole item unless that is gone. */
  readonly found = signal<{ hit: Sought; item?: Item } | undefined>(undefined);
  /** Why the catalog does not have this thread. */
  readonly absence = signal<string | undefined>(undefined);
  readonly archived = signal(false);
  /** The homes that have the thread, if there are several and the locator names none. */
  readonly candidates = signal<string[] | undefined>(undefined);
  #advancing: Promise<unknown> = Promise.resolve();
  #sought: Sought | undefined;

  constructor(locator: Locator, sought?: Sought) {
    super(locator);
    this.#sought = sought;
  }

  follow(): () => void {
    return together(
      reconcile(this.#refresh),
      on(
        "sessions.catalog.changed",
        ({ hostId }) => hostId === this.locator.hostId && !document.hidden && this.#refresh(),
      ),
      on(
        "sessions.catalog.replies.changed",
        (thread) => sameThread(this.locator, thread) && this.#refresh(),
      ),
      poll(async () => this.#keepUp(), FOLLOW_MS),
    );
  }

  /** Move to another match, or with none to the end. */
  seek(sought?: Sought) {
    if (JSON.stringify(sought) === JSON.stringify(this.#sought)) return;
    this.#sought = sought;
    void this.#advance(this.#catchUp);
  }

  loadNewer() {
    const cursor = this.newer.peek();
    void this.#advance(async () => {
      if (!cursor || this.newer.peek() !== cursor) return;
      const read = await this.read({ cursor });
      batch(() => {
        this.pages.value = extended(this.pages.peek() ?? [], read);
        this.newer.value = read.backwardsCursor;
      });
    });
  }

  /** The gateway paces these reads, and shares each among the pages that follow the thread. */
  #keepUp = coalesced(async () => {
    const row = this.row.peek();
    if (!row || !isRunning(row)) return;
    // No event tells of a row that is in no list.
    await Promise.all([isListed(row) || this.#refreshRow(), this.#advance(this.#catchUp)]);
  });

  #refresh = coalesced(async () => {
    await Promise.all([this.#refreshRow(), this.#advance(this.#catchUp)]);
  });

  #isRunning() {
    const row = this.row.peek();
    return !!row && isRunning(row);
  }

  async #refreshRow() {
    try {
      const following = this.#isRunning();
      this.row.value = await call("sessions.catalog.get", { ...this.locator, following });
      this.absence.value = this.candidates.value = undefined;
    } catch (error) {
      const { reason, details } = error as Refusal;
      if (reason === "OFFLINE") return;
      if (reason === "AMBIGUOUS_ID") this.candidates.value = details.homes as string[] | undefined;
      const row = this.row.peek();
      // What a host that no longer answers last said of its activity may not be so any more.
      const unknown = { status: "notLoaded", activity: undefined, activeFlags: [] };
      this.row.value = row && reason !== "NOT_FOUND" ? { ...row, ...unknown } : undefined;
      if (this.row.peek()) return;
      const why = await call("sessions.catalog.why", this.locator).catch(() => undefined);
      this.archived.value = why?.cause === "archived";
      this.absence.value = why?.cause === "listed" ? undefined : why?.explanation;
    }
  }

  /** Whatever adds to the end takes its turn, so that an old answer never follows a new one. */
  #advance(work: () => Promise<void>) {
    return (this.#advancing = this.#advancing.then(work).then(
      () => (this.problem.value = undefined),
      (error) => (this.problem.value = problemOf(error)),
    ));
  }

  /** Add what is new below what the reader has. If the two do not meet, start again. */
  #catchUp = async () => {
    const lastId = this.pages.peek()?.at(-1)?.items.at(-1)?.id;
    if (!lastId || this.#sought !== this.found.peek()?.hit) return this.#open();
    if (this.newer.peek()) return;
    const reads = [await this.read({ limit: TAIL_ITEMS, following: this.#isRunning() })];
    while (!reads[0]!.items.some(({ id }) => id === lastId)) {
      const cursor = reads[0]!.nextCursor;
      if (!cursor || reads.length > WIDEST_GAP_PAGES) return this.#open();
      reads.unshift(await this.read({ cursor }));
    }
    this.pages.value = reads.reduce(extended, this.pages.peek() ?? []);
  };

  async #open() {
    const hit = this.#sought;
    const at = { atItemId: hit?.itemId || undefined, atTurnId: hit?.turnId };
    const read = await this.read(at);
    const item = read.items.find(({ id }) => id === read.matchId);
    // An item that is too large to send is still shown as far as its clip.
    const whole = item?.truncated
      ? await this.read({ ...at, itemId: item.id }).catch(() => undefined)
      : undefined;
    if (hit !== this.#sought) return;
    batch(() => {
      this.label.value = read.label;
      this.pages.value = [asPage(read)];
      this.older.value = read.nextCursor;
      this.newer.value = item && read.backwardsCursor;
      this.found.value = hit && { hit, item: whole?.items[0] ?? item };
    });
  }
}
