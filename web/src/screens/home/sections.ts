// The order of Home: what needs you, what runs, what is unread, what is pinned, then the rest.

import type { Session } from "../../gateway/protocol";
import { hostLabel } from "../../state/hosts";
import { keyOf } from "../../state/sessions";
import { groupBy } from "../../ui/groupBy";
import { DAY_MS } from "../../ui/words";

export type Grouping = "time" | "project" | "machine";

export interface Section {
  id: string;
  title: string;
  lines: Line[];
}

export interface Line {
  session: Session;
  /** If it is a branch: whether the session that it was made from is just above it. */
  branch?: "under" | "apart";
}

const TOP = { needsYou: "Needs you", running: "Running", unread: "Unread", pinned: "Pinned" };

/** `reading` is the key of a session that stays among the unread for as long as it is open. */
export function sectionsOf(sessions: Session[], grouping: Grouping, reading?: string): Section[] {
  const topOf = (session: Session) => {
    if (session.state === "needsYou" || session.state === "running") return session.state;
    if (session.unread || keyOf(session) === reading) return "unread";
    return session.pinned ? "pinned" : "rest";
  };
  const sources = new Set(sessions.filter(isSource).map(({ family }) => family));
  const linesOf = (family: Session[]): Line[] => {
    const source = family.find(isSource);
    const branch = source ? "under" : sources.has(family[0]!.family) ? "apart" : undefined;
    const branches = family.filter((session) => session !== source);
    const lines = branches.map((session): Line => ({ session, branch }));
    return source ? [{ session: source }, ...lines] : lines;
  };
  const sorted = groupBy(sessions, topOf);
  const top = Object.entries(TOP).map(([id, title]) => ({
    id,
    title,
    lines: familiesOf(sorted.get(id as keyof typeof TOP) ?? []).flatMap(linesOf),
  }));
  const rest = new Map<string, Section>();
  for (const family of familiesOf(sorted.get("rest") ?? [])) {
    const [id, title] = GROUPS[grouping](family[0]!);
    if (!rest.has(id)) rest.set(id, { id: `${grouping} ${id}`, title, lines: [] });
    rest.get(id)!.lines.push(...linesOf(family));
  }
  return [...top.filter(({ lines }) => lines.length), ...rest.values()];
}

const GROUPS: Record<Grouping, (newest: Session) => [id: string, title: string]> = {
  time: ({ activeAt }) => [periodOf(activeAt), periodOf(activeAt)],
  project: ({ project }) => [project.id, project.label],
  machine: ({ hostId }) => [hostId, hostLabel(hostId)],
};

const MONTH = new Intl.DateTimeFormat("en", { month: "long", year: "numeric" });

function periodOf(epochMs: number): string {
  const midnight = (ms: number) => new Date(ms).setHours(0, 0, 0, 0);
  const days = Math.round((midnight(Date.now()) - midnight(epochMs)) / DAY_MS);
  if (days <= 0) return "Today";
  if (days === 1) return "Yesterday";
  return days <= 7 ? "Last 7 days" : MONTH.format(epochMs);
}

/** Each family has its newest first, and so have the families. */
function familiesOf(sessions: Session[]): Session[][] {
  const newestFirst = sessions.toSorted((a, b) => b.activeAt - a.activeAt);
  return [...groupBy(newestFirst, ({ family }) => family).values()];
}

const isSource = ({ sessionKey }: Session) => !sessionKey;
