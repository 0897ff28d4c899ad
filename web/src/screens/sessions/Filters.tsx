import { useEffect, useRef, useState } from "preact/hooks";
import { LOCAL_HOST } from "../../gateway/locator";
import type { Host } from "../../gateway/protocol";
import { foldersOn } from "../../state/catalog";
import { newest } from "../../state/overview";
import { setFilter } from "../../state/route";
import { useAnswer } from "../../ui/hooks";
import { SearchBox } from "../../ui/SearchBox";
import { folderName } from "../../ui/words";

const VIEWS = [
  ["", "All"],
  ["running", "Running now"],
  ["find", "Find"],
];

interface Props {
  view: string;
  search?: string;
  host?: string;
  cwd?: string;
  hosts: Host[];
  /** The rows in view are those of this search. */
  answered: boolean;
  again: () => void;
}

export function Filters(props: Props) {
  return (
    <div class="filters" role="search">
      <div class="views">
        {VIEWS.map(([view, name]) => (
          <a
            href={view ? `/sessions?view=${view}` : "/sessions"}
            aria-current={view === props.view || undefined}
          >
            {name}
          </a>
        ))}
      </div>
      {props.view === "find" && <FindBox text={props.search} again={props.again} />}
      {!props.view && (
        <SearchBox
          label="Search sessions"
          placeholder="Search titles"
          search={props.search}
          answered={props.answered}
        />
      )}
      {!props.view && <Selects {...props} />}
    </div>
  );
}

/** It waits for Enter, as each search reads every conversation. */
function FindBox({ text = "", again }: { text?: string; again: () => void }) {
  const [typed, setTyped] = useState(text);
  useEffect(() => setTyped(text), [text]);
  const submit = (event: Event) => {
    event.preventDefault();
    if (typed.trim() === text) again();
    else setFilter("q", typed.trim());
  };
  return (
    <form onSubmit={submit}>
      <input
        type="search"
        aria-label="Find in conversations"
        aria-keyshortcuts="/"
        placeholder="Find in conversations"
        maxLength={500}
        value={typed}
        onInput={({ currentTarget }) => setTyped(currentTarget.value)}
      />
      <button>Find</button>
    </form>
  );
}

function Selects(props: Props) {
  const folders = useRef(new Set<string>()).current;
  for (const { cwd } of [props, ...props.hosts.flatMap((host) => host.sessions)]) {
    if (cwd) folders.add(cwd);
  }
  for (const path of useAnswer(() => foldersOn(LOCAL_HOST)).answer ?? []) folders.add(path);

  return (
    <>
      <select
        aria-label="Host"
        value={props.host ?? ""}
        onChange={({ currentTarget }) => setFilter("host", currentTarget.value)}
      >
        <option value="">All hosts</option>
        {newest.value?.hosts.value?.map((host) => (
          <option value={host.hostId}>{host.label}</option>
        ))}
      </select>
      <select
        aria-label="Folder"
        value={props.cwd ?? ""}
        onChange={({ currentTarget }) => setFilter("folder", currentTarget.value)}
      >
        <option value="">All folders</option>
        {[...folders]
          .map((path) => ({ path, name: folderName(path) }))
          .toSorted((a, b) => a.name.localeCompare(b.name))
          .map(({ path, name }, at, all) => (
            <option key={path} value={path}>
              {[all[at - 1]?.name, all[at + 1]?.name].includes(name) ? `${name} (${path})` : name}
            </option>
          ))}
      </select>
    </>
  );
}
