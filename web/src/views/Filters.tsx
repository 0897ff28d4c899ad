import { useEffect, useRef, useState } from "preact/hooks";
import { call } from "../gateway/session";
import type { Host } from "../gateway/shapes";
import { newest } from "../state/overview";
import { reconcile } from "../state/reconcile";
import { go } from "../state/route";
import { shown } from "../ui/focus";
import { folderName } from "../ui/words";

const TYPING_PAUSE_MS = 100;

function setFilter(name: string, value: string) {
  const url = new URL(location.href);
  if (value) url.searchParams.set(name, value);
  else url.searchParams.delete(name);
  go(url.pathname + url.search, { replace: name === "q" });
}

interface Props {
  search?: string;
  host?: string;
  cwd?: string;
  hosts: Host[];
  /** The rows in view are those of this search. */
  answered: boolean;
}

export function Filters(props: Props) {
  const [typed, setTyped] = useState(props.search ?? "");
  const pause = useRef<number | undefined>(undefined);
  const folders = useRef(new Set<string>()).current;
  useEffect(() => void (pause.current ?? setTyped(props.search ?? "")), [props.search]);
  useEffect(() => () => clearTimeout(pause.current), []);
  for (const { cwd } of [props, ...props.hosts.flatMap((host) => host.sessions)]) {
    if (cwd) folders.add(cwd);
  }

  const [leaving, setLeaving] = useState(false);
  useEffect(() => {
    if (!leaving || !props.answered || typed !== (props.search ?? "")) return;
    setLeaving(false);
    shown("main .row")[0]?.focus();
  });
  const [, setFoldersKnown] = useState(0);
  const learnFolders = async () => {
    const { catalogs } = await call("sessions.catalog.list", {
      hostIds: ["gateway:local"],
      limitPerHost: 1,
      withFolders: true,
    });
    for (const path of catalogs[0]?.hosts[0]?.folders ?? []) folders.add(path);
    setFoldersKnown(folders.size);
  };
  useEffect(() => reconcile(() => learnFolders().catch(() => {})), []); // The list shows any failure.

  const type = (text: string) => {
    setTyped(text);
    clearTimeout(pause.current);
    pause.current = setTimeout(() => {
      pause.current = undefined;
      setFilter("q", text);
    }, TYPING_PAUSE_MS);
  };
  return (
    <div class="filters" role="search">
      <input
        type="search"
        aria-label="Search sessions"
        aria-keyshortcuts="/"
        placeholder="Search titles"
        maxLength={500}
        value={typed}
        onKeyDown={({ key }) => setLeaving(key === "Enter" || key === "ArrowDown")}
        onInput={({ currentTarget }) => type(currentTarget.value)}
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
