// What this browser remembers. With storage blocked or full, it lasts until the tab closes.

import { forgetImages } from "./imageStore";

const PREFIX = "pilothouse.";
const unsaved = new Map<string, string>();

export function recall(key: string): string | undefined {
  try {
    return unsaved.get(key) ?? localStorage.getItem(PREFIX + key) ?? undefined;
  } catch {
    return undefined;
  }
}

export function remember(key: string, value: string | undefined) {
  unsaved.delete(key);
  try {
    if (value === undefined) localStorage.removeItem(PREFIX + key);
    else localStorage.setItem(PREFIX + key, value);
  } catch {
    if (value !== undefined) unsaved.set(key, value);
  }
}

/** The rest of each key that begins so. */
export function remembered(start: string): string[] {
  const keys = [...unsaved.keys()];
  try {
    const ours = Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));
    keys.push(...ours.map((key) => key.slice(PREFIX.length)));
  } catch {
    // Then nothing was stored either.
  }
  return keys.filter((key) => key.startsWith(start)).map((key) => key.slice(start.length));
}

export function forgetAll() {
  for (const key of remembered("")) remember(key, undefined);
  forgetImages();
}

/** `crypto.randomUUID` is missing on plain HTTP. */
export function randomId(): string {
  return Array.from(crypto.getRandomValues(new Uint32Array(4)), (n) => n.toString(36)).join("");
}
