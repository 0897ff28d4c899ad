// Each agent has a catalog. Only Codex runs our turns, and the others' sessions are only read.

import type { ListRows } from "./protocol";

export type CatalogId = NonNullable<ListRows["catalogId"]>;

export const AGENTS: Record<CatalogId, string> = { codex: "Codex", claude: "Claude Code" };

const OTHERS = (Object.keys(AGENTS) as CatalogId[]).filter((id) => id !== "codex");

/** An agent that is only read has one home on a host, named after its catalog. */
export const homeOfCatalog = (catalogId?: string | null) =>
  OTHERS.some((id) => id === catalogId) ? `:${catalogId}` : undefined;

export const catalogOf = ({ sourceHomeId }: { sourceHomeId?: string }): CatalogId =>
  OTHERS.find((id) => homeOfCatalog(id) === sourceHomeId) ?? "codex";

/** The name of a session's agent, unless that is Codex. */
export function otherAgent(session: { sourceHomeId?: string }): string | undefined {
  const id = catalogOf(session);
  return id === "codex" ? undefined : AGENTS[id];
}
