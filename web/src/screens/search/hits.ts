// A match's place in the address, so that a reload or a link opens at it too.

import type { Locator } from "../../gateway/locator";
import type { Hit } from "../../gateway/protocol";
import { address, listFilters, threadPath } from "../../state/route";

export const KINDS: Record<Hit["kind"], string> = {
  title: "Title",
  prompt: "Prompt",
  reply: "Reply",
  plan: "Plan",
  command: "Command",
  output: "Output",
  file: "File",
};

/** One match of a query, in a session or in one of its sub-agents. */
export interface Sought extends Omit<Hit, "snippet"> {
  query: string;
}

export function hitPath(session: Locator, query: string, hit?: Omit<Hit, "snippet">): string {
  if (!hit) return threadPath(session, listFilters());
  const params = new URLSearchParams(listFilters());
  const { itemId: item, kind, turnId: turn, threadId: agent, words = [] } = hit;
  for (const [name, value] of Object.entries({ match: query, item, kind, turn, agent })) {
    if (value) params.set(name, value);
  }
  for (const word of words) params.append("word", word);
  return threadPath(session, String(params));
}

export function soughtInAddress(): Sought | undefined {
  const params = address.value.searchParams;
  const [query, itemId = "", kind = "", turnId, threadId] = [
    "match",
    "item",
    "kind",
    "turn",
    "agent",
  ].map((name) => params.get(name)?.trim() || undefined);
  if (!query || !isKind(kind)) return undefined;
  return { query, itemId, kind, turnId, threadId, words: params.getAll("word") };
}

const isKind = (name: string): name is Hit["kind"] => Object.hasOwn(KINDS, name);

export const hitKey = ({ threadId, turnId, itemId, kind }: Omit<Hit, "snippet">) =>
  [threadId, turnId, itemId, kind].join(" ");
