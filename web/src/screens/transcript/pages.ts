// Joining what is read of a transcript. Pages are kept oldest first, each in time order.

import type { Item, Transcript, Turn } from "../../gateway/protocol";

export interface Page {
  key: string;
  items: Item[];
  /** The cursor that gave the page, which is where to look for one of its items. */
  cursor?: string;
  /** How a turn ended, by the id of its last item. */
  endings: Map<string, Turn>;
}

export function asPage(read: Transcript, cursor?: string, continuedTurnId?: string): Page {
  const endings = new Map<string, Turn>();
  for (const turn of read.turns) {
    const last = read.items.find((item) => item.turnId === turn.id);
    if (last && turn.id !== continuedTurnId) {
      // Codex reports a turn that runs in another process as interrupted, but with no end.
      const ended = turn.completedAt || ["completed", "failed"].includes(turn.status);
      endings.set(last.id, ended ? turn : { ...turn, status: "unfinished" });
    }
  }
  return { key: read.items.at(-1)?.id ?? "empty", items: read.items.toReversed(), cursor, endings };
}

/** Take in a read that overlaps the pages' end, or follows it. What is unchanged is not redrawn. */
export function extended(pages: Page[], read: Transcript): Page[] {
  const fresh = asPage(read);
  const updated = new Map(fresh.items.map((item) => [item.id, item]));
  const turnIds = new Set<string | undefined>(read.turns.map(({ id }) => id));
  const kept = pages.map((page) => {
    if (!page.items.some((item) => updated.has(item.id) || turnIds.has(item.turnId))) return page;
    const items = page.items.map((item) => updated.get(item.id) ?? item);
    const endings = items.flatMap(({ id, turnId }) => {
      const ending = (turnIds.has(turnId) ? fresh : page).endings.get(id);
      return ending ? [[id, ending] as const] : [];
    });
    const now = { ...page, items, endings: new Map(endings) };
    return same(page, now) ? page : now;
  });
  const known = new Set(pages.flatMap((page) => page.items.map(({ id }) => id)));
  const firstKnown = fresh.items.findIndex(({ id }) => known.has(id));
  const items = fresh.items.filter(({ id }, at) => at > firstKnown && !known.has(id));
  if (items[0]) return [...kept, { ...fresh, key: items[0].id, items }];
  return kept.every((page, at) => page === pages[at]) ? pages : kept;
}

const equal = (a: unknown, b: unknown) => a === b || JSON.stringify(a) === JSON.stringify(b);

const same = (a: Page, b: Page) =>
  a.items.every((item, at) => equal(item, b.items[at])) &&
  a.items.every(({ id }) => equal(a.endings.get(id), b.endings.get(id)));
