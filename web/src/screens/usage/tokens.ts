import type { TokenGroup } from "../../gateway/protocol";
import { DAY_MS } from "../../ui/words";

const UNITS = ["k", "M", "B", "T"];
const NONE = { input: 0, cachedInput: 0, output: 0 };

const dayAt = (utcMs: number) => new Date(utcMs).toISOString().slice(0, 10);

export const total = ({ input, output }: TokenGroup) => input + output;

/** As `pilothouse usage` writes it: 999, 1.0k, 251.2k, 1.0M. */
export function rounded(count: number): string {
  if (count < 1000) return String(count);
  const tenths = (at: number) => Math.floor((count + 50 * 1000 ** at) / (100 * 1000 ** at));
  const at = UNITS.findIndex((_, each) => tenths(each) < 10_000 || each === UNITS.length - 1);
  return `${(tenths(at) / 10).toFixed(1)}${UNITS[at]}`;
}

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
