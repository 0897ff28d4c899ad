// Controls that write filters into the search box, where they can also be typed.

import { useRef } from "preact/hooks";
import { AGENTS } from "../../gateway/catalogs";
import { catalogIds } from "../../state/hosts";
import { projects } from "../../state/projects";
import { setFilters } from "../../state/route";
import { hostStates } from "../../state/sessions";
import { Option } from "../../ui/fields";
import { Fold } from "../../ui/Fold";
import { Select } from "../../ui/Select";
import { folderName } from "../../ui/words";
import { KINDS } from "./hits";
import { filterIn, wholeQuery, withFilter, type FilterName } from "./query";
import type { Search } from "./search";

const SEARCHED_IN = ["prompt", "reply", "command", "output", "file"] as const;

function narrow(name: FilterName, value: string) {
  const q = withFilter(wholeQuery(), name, value);
  setFilters({ q, host: "", project: "", folder: "", tag: "" });
}

export function SearchFilters({ search }: { search?: Search }) {
  const { folders, models } = useRef({
    folders: new Set<string>(),
    models: new Set<string>(),
  }).current;
  for (const { row } of search?.results.value ?? []) {
    if (row.cwd) folders.add(folderName(row.cwd));
    if (row.model) models.add(row.model);
  }
  const used = projects.value.map(({ folder }) => folderName(folder));
  const machines = hostStates.value.map(({ label }) => label);
  return (
    <>
      <div class="chips">
        {machines.length > 1 && <InText name="machine" label="Machine" values={machines} />}
        <InText name="project" label="Project" values={[...folders, ...used]} />
        <Select
          label="Kind"
          none="All kinds"
          choices={SEARCHED_IN.map((kind) => [kind, KINDS[kind]])}
          value={filterIn(wholeQuery(), "in")}
          choose={(kind) => narrow("in", kind)}
        />
      </div>
      <Fold summary="More filters" body={() => <MoreFilters models={[...models]} />} />
    </>
  );
}

function MoreFilters({ models }: { models: string[] }) {
  return (
    <>
      {catalogIds().length > 1 && (
        <Select
          label="Agent"
          none="All agents"
          choices={catalogIds().map((id) => [id, AGENTS[id]])}
          value={filterIn(wholeQuery(), "agent")}
          choose={(id) => narrow("agent", id)}
        />
      )}
      <InText name="model" label="Model" values={models} />
      <Option
        checked={filterIn(wholeQuery(), "is") === "archived"}
        onChange={(checked) => narrow("is", checked ? "archived" : "")}
      >
        Archived only
      </Option>
      <Day name="after" label="From" />
      <Day name="before" label="Before" />
    </>
  );
}

function InText({ name, label, values }: { name: FilterName; label: string; values: string[] }) {
  const sorted = [...new Set(values)].toSorted((a, b) => a.localeCompare(b));
  return (
    <Select
      label={label}
      none={`All ${label.toLowerCase()}s`}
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
