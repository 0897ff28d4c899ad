// The search box and its filters. The plain list has two of them, which a search takes over.

import { useRef } from "preact/hooks";
import { LOCAL_HOST } from "../../gateway/locator";
import type { Row } from "../../gateway/protocol";
import { foldersOn } from "../../state/catalog";
import { hostLabel } from "../../state/hosts";
import { newest } from "../../state/shell";
import { filter, setFilters } from "../../state/route";
import { Option } from "../../ui/fields";
import { Fold } from "../../ui/Fold";
import { useAnswer } from "../../ui/hooks";
import { SearchBox } from "../../ui/SearchBox";
import { folderName } from "../../ui/words";
import { KINDS } from "../search/hits";
import { filterIn, withFilter, type FilterName } from "../search/query";

const VIEWS = [
  ["", "All"],
  ["running", "Running now"],
];
const SEARCHED_IN = ["prompt", "reply", "command", "output", "file"] as const;

type Choice = readonly [value: string, name: string];

/** What is typed, within the host and the folder that the list was narrowed to. */
export function wholeQuery(): string {
  const [hostId, folder] = [filter("host"), filter("folder")];
  const narrowed = [
    ["host", hostId && hostLabel(hostId)],
    ["project", folder && folderName(folder)],
  ] as const;
  return narrowed.reduce(
    (query, [name, value]) =>
      value && !filterIn(query, name) ? withFilter(query, name, value) : query,
    filter("q") ?? "",
  );
}

function narrow(name: FilterName, value: string) {
  setFilters({ q: withFilter(wholeQuery(), name, value), host: "", folder: "" });
}

interface Props {
  view: string;
  rows: Row[];
  /** The rows in view are those of this search. */
  answered: boolean;
}

export function Filters({ view, rows, answered }: Props) {
  return (
    <div class="filters" role="search">
      <div class="views">
        {VIEWS.map(([each, name]) => (
          <a
            href={each ? `/sessions?view=${each}` : "/sessions"}
            aria-current={each === view || undefined}
          >
            {name}
          </a>
        ))}
      </div>
      {!view && (
        <>
          <SearchBox
            label="Search sessions"
            placeholder="Search messages and commands"
            search={filter("q")}
            answered={answered}
          />
          <Choices rows={rows} />
        </>
      )}
    </div>
  );
}

function Choices({ rows }: { rows: Row[] }) {
  const { folders, models } = useRef({
    folders: new Set<string>(),
    models: new Set<string>(),
  }).current;
  for (const { cwd, model } of rows) {
    if (cwd) folders.add(cwd);
    if (model) models.add(model);
  }
  for (const path of useAnswer(() => foldersOn(LOCAL_HOST)).answer ?? []) folders.add(path);
  const hosts = newest.value?.hosts.value ?? [];
  return (
    <>
      {filter("q")?.trim() ? (
        <>
          <InText name="host" label="Host" values={hosts.map(({ label }) => label)} />
          <InText name="project" label="Project" values={[...folders].map(folderName)} />
        </>
      ) : (
        <>
          <Select
            label="Host"
            choices={hosts.map(({ hostId, label }) => [hostId, label])}
            value={filter("host")}
            choose={(host) => setFilters({ host })}
          />
          <Select
            label="Project"
            choices={folderChoices([...folders])}
            value={filter("folder")}
            choose={(folder) => setFilters({ folder })}
          />
        </>
      )}
      <Fold summary="More filters" body={() => <MoreFilters models={[...models]} />} />
    </>
  );
}

function MoreFilters({ models }: { models: string[] }) {
  const query = wholeQuery();
  return (
    <>
      <Select
        label="Kind"
        choices={SEARCHED_IN.map((kind) => [kind, KINDS[kind]])}
        value={filterIn(query, "in")}
        choose={(kind) => narrow("in", kind)}
      />
      <InText name="model" label="Model" values={models} />
      <Day name="after" label="From" />
      <Day name="before" label="Before" />
      <Option
        checked={filterIn(query, "is") === "archived"}
        onChange={(checked) => narrow("is", checked ? "archived" : "")}
      >
        Archived only
      </Option>
    </>
  );
}

function folderChoices(paths: string[]): Choice[] {
  return paths
    .map((path) => ({ path, name: folderName(path) }))
    .toSorted((a, b) => a.name.localeCompare(b.name))
    .map(({ path, name }, at, all) => {
      const isShared = [all[at - 1]?.name, all[at + 1]?.name].includes(name);
      return [path, isShared ? `${name} (${path})` : name];
    });
}

function InText({ name, label, values }: { name: FilterName; label: string; values: string[] }) {
  const sorted = [...new Set(values)].toSorted((a, b) => a.localeCompare(b));
  return (
    <Select
      label={label}
      choices={sorted.map((value) => [value, value])}
      value={filterIn(wholeQuery(), name)}
      choose={(value) => narrow(name, value)}
    />
  );
}

function Day({ name, label }: { name: FilterName; label: string }) {
  return (
    <label class="field">
      {label}
      <input
        type="date"
        value={filterIn(wholeQuery(), name)}
        onChange={({ currentTarget }) => narrow(name, currentTarget.value)}
      />
    </label>
  );
}

interface SelectProps {
  label: string;
  choices: Choice[];
  value?: string;
  choose: (value: string) => void;
}

function Select({ label, choices, value = "", choose }: SelectProps) {
  const isKnown = !value || choices.some(([each]) => each === value);
  return (
    <select
      aria-label={label}
      value={value}
      onChange={({ currentTarget }) => choose(currentTarget.value)}
    >
      <option value="">All {label.toLowerCase()}s</option>
      {!isKnown && <option value={value}>{value}</option>}
      {choices.map(([each, name]) => (
        <option key={each} value={each}>
          {name}
        </option>
      ))}
    </select>
  );
}
