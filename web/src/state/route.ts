// The address bar.

import { signal } from "@preact/signals";
import type { Locator } from "../gateway/locator";

export const address = signal(new URL(location.href));

export function go(to: string, { replace = false } = {}) {
  if (to === location.pathname + location.search) return;
  history[replace ? "replaceState" : "pushState"](null, "", to);
  address.value = new URL(location.href);
}

export function setFilter(name: string, value: string) {
  const url = new URL(location.href);
  if (value) url.searchParams.set(name, value);
  else url.searchParams.delete(name);
  go(url.pathname + url.search, { replace: name === "q" });
}

/** The list's filters, to be kept in an address that leaves the open thread's match behind. */
export function listFilters(match?: string): string {
  const params = new URLSearchParams(address.value.search);
  if (match) params.set("match", match);
  else params.delete("match");
  return String(params) && `?${params}`;
}

export function segments(): string[] {
  try {
    return address.value.pathname.split("/").filter(Boolean).map(decodeURIComponent);
  } catch {
    return ["?"];
  }
}

const spelled = (part: string) => encodeURIComponent(part).replaceAll("%3A", ":");

export const chatPath = (key: string) => `/chats/${spelled(key)}`;
export const threadPath = ({ hostId, threadId }: Locator) =>
  `/sessions/${spelled(hostId)}/${spelled(threadId)}`;

export function followLinks() {
  addEventListener("popstate", () => (address.value = new URL(location.href)));
  addEventListener("click", (event) => {
    const link = (event.target as Element).closest("a");
    const modified = event.metaKey || event.ctrlKey || event.shiftKey || event.altKey;
    if (!link || link.target || modified || link.origin !== location.origin) return;
    event.preventDefault();
    go(link.pathname + link.search);
  });
}
