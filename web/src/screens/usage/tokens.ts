import type { TokenGroup } from "../../gateway/protocol";

const DAY_MS = 86_400_000;
const NONE = { input: 0, cachedInput: 0, output: 0 };

const dayAt = (utcMs: number) => new Date(utcMs).toISOString().slice(0, 10);

export const total = ({ input, output }: TokenGroup) => input + output;

export function sum(groups: TokenGroup[]): TokenGroup {
  const of = (part: keyof typeof NONE) => groups.reduce((all, group) => all + group[part], 0);
  const [input, cachedInput, output] = [of("input"), of("cachedInput"), of("output")];
  return { key: "", label: "All", input, cachedInput, output };
}

/** A day of the viewer's calendar, as YYYY-MM-DD. */
export function daysAgo(days: number): string {
  const now = new Date();
  return dayAt(Date.UTC(now.getFullYear(), now.getMonth(), now.getDate() - days));
}

/** The days up to today, with those on which nothing ran. */
export function everyDay(groups: TokenGroup[], since = groups[0]?.key ?? ""): TokenGroup[] {
  const known = new Map(groups.map((group) => [group.key, group]));
  const first = Date.parse(since);
  return Array.from({ length: (Date.parse(daysAgo(0)) - first) / DAY_MS + 1 }, (_, at) => {
    const key = dayAt(first + at * DAY_MS);
    return known.get(key) ?? { key, label: key, ...NONE };
  });
}
