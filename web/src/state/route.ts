// The address bar.

import { signal } from "@preact/signals";
import { homesAgree, type Locator } from "../gateway/locator";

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

/** The list's filters, to be kept in an address that leaves the open thread behind. */
export function listFilters(match?: string): string {
  const params = new URLSearchParams(address.value.search);
  params.delete("home");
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
