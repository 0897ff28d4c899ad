// The comments that wait to be sent. They are stored as they are typed.

import { computed, signal } from "@preact/signals";
import type { DiffLine } from "../../gateway/protocol";
import { randomId, recall, remember } from "../../gateway/storage";
import { COMMENTS } from "../chat/composer/draft";

export interface Comment {
  id: string;
  path: string;
  line: DiffLine;
  text: string;
}

/** Its `key` changes only with its content, so sending it again after a failure repeats nothing. */
interface Stored {
  all: Comment[];
  key: string;
}

const numberOf = (line: DiffLine) => line.new ?? line.old;

export const placeOf = (line: DiffLine) =>
  `${line.kind === "removed" ? "removed line" : "line"} ${numberOf(line)}`;

export class Comments {
  readonly #stored;
  readonly written = computed((): Comment[] =>
    this.#stored.value.all
      .filter(({ text }) => text.trim())
      .toSorted((a, b) => a.path.localeCompare(b.path) || numberOf(a.line)! - numberOf(b.line)!),
  );
  /** The comment whose field takes the focus when it is drawn. */
  fresh: string | undefined;

  /** `place` is that of a draft. */
  constructor(readonly place: string) {
    this.#stored = signal(this.#read());
  }

  follow(): () => void {
    const stop = new AbortController();
    addEventListener("storage", () => (this.#stored.value = this.#read()), stop);
    return () => stop.abort();
  }

  /** A comment never shows under a line that has since come to say something else. */
  on(path: string, line: DiffLine): Comment | undefined {
    return this.#stored.value.all.find(
      (each) =>
        each.path === path && each.line.text === line.text && placeOf(each.line) === placeOf(line),
    );
  }

  begin(path: string, line: DiffLine) {
    const id = (this.fresh = randomId());
    this.#update((all) => [...all.filter(({ text }) => text.trim()), { id, path, line, text: "" }]);
  }

  edit(id: string, text: string) {
    this.#update((all) => all.map((each) => (each.id === id ? { ...each, text } : each)));
  }

  /** One that was edited meanwhile stays. */
  remove(gone: Comment[]) {
    this.#update((all) =>
      all.filter(({ id, text }) => !gone.some((each) => each.id === id && each.text === text)),
    );
  }

  asMessage() {
    const parts = this.written.value.map(
      ({ path, line, text }) =>
        `${path}, ${placeOf(line)}:\n> ${line.text.trimEnd()}\n\n${text.trim()}`,
    );
    const opening =
      "Here are my comments on the changes. Paths start at the top of the repository.";
    return { message: [opening, ...parts].join("\n\n"), idempotencyKey: this.#stored.value.key };
  }

  #read(): Stored {
    return { all: [], key: "", ...JSON.parse(recall(COMMENTS + this.place) ?? "{}") };
  }

  #update(change: (all: Comment[]) => Comment[]) {
    const now = { all: change(this.#read().all), key: randomId() };
    remember(COMMENTS + this.place, now.all.length ? JSON.stringify(now) : undefined);
    this.#stored.value = now;
  }
}
