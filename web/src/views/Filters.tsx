import { useRef } from "preact/hooks";
import type { Host } from "../gateway/shapes";
import { localFolders } from "../state/catalog";
import { newest } from "../state/overview";
import { setFilter } from "../state/route";
import { useAnswer } from "../ui/hooks";
import { SearchBox } from "../ui/SearchBox";
import { folderName } from "../ui/words";

interface Props {
  search?: string;
  host?: string;
  cwd?: string;
  hosts: Host[];
  /** The rows in view are those of this search. */
  answered: boolean;
}

export function Filters(props: Props) {
  const folders = useRef(new Set<string>()).current;
  for (const { cwd } of [props, ...props.hosts.flatMap((host) => host.sessions)]) {
    if (cwd) folders.add(cwd);
  }
  for (const path of useAnswer(localFolders).answer ?? []) folders.add(path);

  return (
    <div class="filters" role="search">
      <SearchBox
        label="Search sessions"
        placeholder="Search titles"
        search={props.search}
        answered={props.answered}
      />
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
    </div>
  );
}
