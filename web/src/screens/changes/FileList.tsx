// The changed files. Rows have one height, so only those in view are drawn.

import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Revealed } from "../../content/Revealed";
import type { ChangedFile } from "../../gateway/protocol";
import { groupBy } from "../../ui/groupBy";
import { Icon } from "../../ui/Icon";
import { hasKeyboard } from "../../ui/messageBox";
import { counted } from "../../ui/words";
import type { Comments } from "./comments";
import { STATUSES } from "./words";

const SPARE_ROWS = 10;

interface Props {
  files: ChangedFile[];
  chosen: ChangedFile;
  choose: (path: string) => void;
  comments?: Comments;
}

export function FileList({ files, chosen, choose, comments }: Props) {
  const id = useId();
  const view = useRef<HTMLDivElement>(null);
  const [scrollTop, setScrollTop] = useState(0);
  const height = hasKeyboard.matches ? 28 : 40;
  const at = files.indexOf(chosen);
  const first = Math.max(Math.floor(scrollTop / height) - SPARE_ROWS, 0);
  const end = first + Math.ceil(innerHeight / height) + 2 * SPARE_ROWS;
  const commented = groupBy(comments?.written.value ?? [], ({ path }) => path);
  useLayoutEffect(() => {
    const list = view.current!;
    const least = (at + 1) * height - list.clientHeight;
    list.scrollTop = Math.min(Math.max(list.scrollTop, least), at * height);
  }, [chosen.path]);
  const onKeyDown = (event: KeyboardEvent) => {
    const to = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: files.length - 1 }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    if (files[to]) choose(files[to].path);
  };
  return (
    <div
      ref={view}
      class="file-list"
      role="listbox"
      aria-label="Changed files"
      aria-activedescendant={first <= at && at < end ? `${id}-${at}` : undefined}
      tabIndex={0}
      onScroll={({ currentTarget }) => setScrollTop(currentTarget.scrollTop)}
      onKeyDown={onKeyDown}
    >
      <div style={{ height: `${files.length * height}px`, paddingTop: `${first * height}px` }}>
        {files.slice(first, end).map((file, after) => (
          <div
            key={file.path}
            id={`${id}-${first + after}`}
            role="option"
            aria-selected={file === chosen}
            aria-posinset={first + after + 1}
            aria-setsize={files.length}
            style={{ height: `${height}px` }}
            onClick={() => choose(file.path)}
          >
            <b
              class={file.status}
              role="img"
              aria-label={STATUSES[file.status]}
              title={STATUSES[file.status]}
            >
              {STATUSES[file.status][0]}
            </b>
            <Name path={file.path} />
            {commented.has(file.path) && (
              <span role="img" aria-label={counted(commented.get(file.path)!.length, "comment")}>
                <Icon name="chat" />
              </span>
            )}
            {file.binary ? <small>binary</small> : <Counts files={[file]} />}
          </div>
        ))}
      </div>
    </div>
  );
}

/** Where room is short, the folder gives way before the name does. */
function Name({ path }: { path: string }) {
  const cut = path.lastIndexOf("/") + 1;
  return (
    <span class="file-name" title={path}>
      <span>
        <Revealed text={path.slice(0, cut)} />
      </span>
      <span>
        <Revealed text={path.slice(cut)} />
      </span>
    </span>
  );
}

export function Counts({ files }: { files: ChangedFile[] }) {
  const total = (kind: "added" | "removed") =>
    files.reduce((sum, file) => sum + file[kind], 0).toLocaleString("en");
  return (
    <small class="counts">
      <span>+{total("added")}</span> <span>−{total("removed")}</span>
    </small>
  );
}
