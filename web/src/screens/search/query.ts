// The filters in a query's text. The hosts give them their meaning; the page only edits them.

import { hostLabel } from "../../state/hosts";
import { projectLabel } from "../../state/projects";
import { filter } from "../../state/route";
import { folderName } from "../../ui/words";

const NAMES = [
  "in",
  "project",
  "machine",
  "agent",
  "model",
  "tag",
  "before",
  "after",
  "is",
] as const;
const TERM = /(?:[^\s"]|"[^"]*"?)+/g;

export type FilterName = (typeof NAMES)[number];

const termsOf = (query: string): string[] => query.match(TERM) ?? [];
const sets = (term: string, name: FilterName) =>
  term
    .toLowerCase()
    .replace(/^host:/, "machine:")
    .startsWith(`${name}:`);
const unquoted = (text: string) => text.replaceAll('"', "");

export function filterIn(query: string, name: FilterName): string {
  const term = termsOf(query).findLast((each) => sets(each, name));
  return unquoted(term?.slice(term.indexOf(":") + 1) ?? "");
}

/** Set a filter, or with no value take it out. It goes first, so that typing goes on at the end. */
export function withFilter(query: string, name: FilterName, value: string): string {
  const rest = termsOf(query).filter((term) => !sets(term, name));
  if (!value) return rest.join(" ");
  const spelled = /\s/.test(value) ? `"${unquoted(value)}"` : unquoted(value);
  return `${name}:${spelled} ${rest.join(" ")}`;
}

export const filtersOf = (query: string) => NAMES.filter((name) => filterIn(query, name));

/** What is left without the filters and the quotes. */
export const plainText = (query: string) =>
  unquoted(NAMES.reduce((rest, name) => withFilter(rest, name, ""), query));

/** What is typed, within the machine, the project and the tag that the list was narrowed to. */
export function wholeQuery(): string {
  const [hostId, project, folder] = [filter("host"), filter("project"), filter("folder")];
  const narrowed = [
    ["machine", hostId && hostLabel(hostId)],
    ["project", project ? projectLabel(project) : folderName(folder)],
    ["tag", filter("tag")],
  ] as const;
  return narrowed.reduce(
    (query, [name, value]) =>
      value && !filterIn(query, name) ? withFilter(query, name, value) : query,
    filter("q") ?? "",
  );
}
