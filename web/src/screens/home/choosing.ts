// The rows that are chosen by hand, to act on them together.

import { signal } from "@preact/signals";

export const chosen = signal<ReadonlySet<string>>(new Set());

let last: string | undefined;

/** With `order`, the rows between this and the one that was last toggled follow it. */
export function toggle(key: string, order: string[] = []) {
  const [from, to] = [order.indexOf(last ?? key), order.indexOf(key)];
  const range = from < 0 ? [key] : order.slice(Math.min(from, to), Math.max(from, to) + 1);
  const keys = new Set(chosen.peek());
  const wasChosen = keys.has(key);
  for (const each of range) keys[wasChosen ? "delete" : "add"](each);
  chosen.value = keys;
  last = key;
}

export function chooseNone() {
  chosen.value = new Set();
  last = undefined;
}
