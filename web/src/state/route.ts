// The address bar.

import { signal } from "@preact/signals";
import { homesAgree, type Locator } from "../gateway/locator";

const LIST_FILTERS = new Set(["view", "q", "host", "folder"]);

export const address = signal(new URL(location.href));

export function go(to: string, { replace = false } = {}) {
  if (to === location.pathname + location.search) return;
  history[replace ? "replaceState" : "pushState"](null, "", to);
  address.value = new URL(location.href);
}

export const filter = (name: string) => address.value.searchParams.get(name) || undefined;

/** Typing, which changes `q` alone, adds nothing to the history. */
export function setFilters(changes: Record<string, string>) {
  const url = new URL(location.href);
  for (const [name, value] of Object.entries(changes)) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  go(url.pathname + url.search, { replace: Object.keys(changes).join() === "q" });
}

/** The list's filters, to be kept in an address that leaves the open thread behind. */
export function listFilters(): string {
  const kept = [...address.value.searchParams].filter(([name]) => LIST_FILTERS.has(name));
  return kept.length ? `?${new URLSearchParams(kept)}` : "";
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

export function threadPath({ hostId, threadId, sourceHomeId }: Locator, filters = ""): string {
  const params = new URLSearchParams(filters);
  if (sourceHomeId) params.set("home", sourceHomeId);
  return `/sessions/${spelled(hostId)}/${spelled(threadId)}${String(params) && `?${params}`}`;
}

/** Whether two addresses show the same thing, whatever their filters. */
export function sameView(first: string, second: string): boolean {
  const [a, b] = [new URL(first, location.href), new URL(second, location.href)];
  return (
    a.pathname === b.pathname && homesAgree(a.searchParams.get("home"), b.searchParams.get("home"))
  );
}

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
