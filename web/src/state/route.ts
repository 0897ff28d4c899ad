// The address bar.

import { computed, signal } from "@preact/signals";
import { catalogOf, homeOfCatalog, otherAgent } from "../gateway/catalogs";
import { homesAgree, type Locator, type Place } from "../gateway/locator";

const LIST_FILTERS = new Set(["view", "q", "host", "project", "folder", "tag", "hidden"]);
const LISTS = ["/", "/sessions", "/chats"];

export const address = signal(new URL(location.href));

/**
 * The path of the list in view, if one is. An open session has the list that it was reached from
 * beside it, which the history's entry remembers.
 */
export const list = computed((): string | undefined => {
  const path = `/${segments().join("/")}`;
  if (path === "/sessions" && filter("view")) return "/"; // The old address of "Running now".
  if (LISTS.includes(path)) return path;
  return placeAt(address.value) && (history.state?.list ?? "/");
});

/** The session that is open. */
export const openPlace = computed(() => placeAt(address.value));

function placeAt(url: URL): Place | undefined {
  const [screen, first, second] = segments(url);
  if (screen === "chats" && first) return { sessionKey: first };
  if (screen !== "sessions" || !first || !second) return undefined;
  const sourceHomeId =
    homeOfCatalog(url.searchParams.get("agent")) ?? (url.searchParams.get("home") || undefined);
  return { hostId: first, threadId: second, sourceHomeId };
}

/** Opening a session leaves the list beside it as it is, with its search and its filters. */
export function go(to: string, { replace = false } = {}) {
  const url = new URL(to, location.href);
  if (list.peek() && placeAt(url) && !filtersIn(url).length) {
    for (const [name, value] of filtersIn(address.peek())) url.searchParams.set(name, value);
  }
  show(url, replace);
}

function show(url: URL, replace: boolean) {
  if (url.href === location.href) return;
  history[replace ? "replaceState" : "pushState"]({ list: list.peek() }, "", url.href);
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
  show(url, Object.keys(changes).join() === "q");
}

const filtersIn = (url: URL) => [...url.searchParams].filter(([name]) => LIST_FILTERS.has(name));

/** The list's filters, to be kept in an address that leaves the open session behind. */
export function listFilters(): string {
  const kept = filtersIn(address.value);
  return kept.length ? `?${new URLSearchParams(kept)}` : "";
}

/** Where closing the open session leads. */
export const listPath = () => (list.value ?? "/") + listFilters();

export function segments(url = address.value): string[] {
  try {
    return url.pathname.split("/").filter(Boolean).map(decodeURIComponent);
  } catch {
    return ["?"];
  }
}

const spelled = (part: string) => encodeURIComponent(part).replaceAll("%3A", ":");

export const chatPath = (key: string) => `/chats/${spelled(key)}`;

export function threadPath({ hostId, threadId, sourceHomeId }: Locator, filters = ""): string {
  const params = new URLSearchParams(filters);
  if (otherAgent({ sourceHomeId })) params.set("agent", catalogOf({ sourceHomeId }));
  else if (sourceHomeId) params.set("home", sourceHomeId);
  return `/sessions/${spelled(hostId)}/${spelled(threadId)}${String(params) && `?${params}`}`;
}

export const placePath = (place: Place, filters = "") =>
  "sessionKey" in place ? chatPath(place.sessionKey) + filters : threadPath(place, filters);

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
    if (
      event.defaultPrevented ||
      !link ||
      link.target ||
      modified ||
      link.origin !== location.origin
    )
      return;
    event.preventDefault();
    go(link.pathname + link.search);
  });
}
