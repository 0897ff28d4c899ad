// A list of changed files, and the diff of the chosen one.

import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";
import { Revealed } from "../../content/Revealed";
import type { ChangedFile, Changes } from "../../gateway/protocol";
import { Fold } from "../../ui/Fold";
import { Icon } from "../../ui/Icon";
import { Empty, Problem, Sentence, Waiting } from "../../ui/Notice";
import { counted } from "../../ui/words";
import type { Changeset } from "./changeset";
import type { Comments } from "./comments";
import { FileDiff } from "./FileDiff";
import { Counts, FileList } from "./FileList";
import { omissionsOf, STATUSES } from "./words";
import "./changes.css";
import "./diff.css";

const MOST_FILES_UNFILTERED = 8;
const NO_FAULT = ["NOT_A_REPOSITORY", "NO_SNAPSHOT", "NOT_FOUND", "HOST_READ_ONLY"];

interface Props {
  changeset: Changeset;
  path?: string;
  choose: (path: string) => void;
  /** What to say if no file has changed. */
  none: string;
  comments?: Comments;
  /** Further buttons for the chosen file. */
  controls?: (file: ChangedFile) => ComponentChildren;
  /** It is the only one in view, and so may have keys. */
  hasKeys?: boolean;
}

export function Files(props: Props) {
  const changes = props.changeset.changes.value;
  const refusal = props.changeset.refusal.value;
  return (
    <div class="changes">
      {refusal && NO_FAULT.includes(refusal.reason) ? (
        <Empty title="There are no changes to show">
          <Sentence text={refusal.message} />
        </Empty>
      ) : (
        <>
          <Problem text={refusal?.message} />
          {changes && <Caveats changes={changes} />}
          {!changes && !refusal && <Waiting text="Looking for changes…" />}
          {changes?.files.length === 0 && <Empty title="No changes">{props.none}</Empty>}
          {!!changes?.files.length && <Chooser {...props} all={changes.files} />}
        </>
      )}
    </div>
  );
}

function Caveats({ changes }: { changes: Changes }) {
  const { notices = [], more, files } = changes;
  const omissions = omissionsOf(changes);
  if (!notices.length && !more && !omissions.length) return null;
  return (
    <div class="caveats" role="note" tabIndex={0}>
      {notices.map((notice) => (
        <p>
          <Sentence text={notice} />
        </p>
      ))}
      {!!more && (
        <p>
          The list has the first {counted(files.length, "file")}, and lacks {counted(more, "other")}
          .
        </p>
      )}
      {omissions.length > 0 && (
        <Fold
          summary={`Left out, so neither shown nor undone (${omissions.length})`}
          body={() =>
            omissions.map((omission) => (
              <p>
                <Revealed text={omission} />
              </p>
            ))
          }
        />
      )}
    </div>
  );
}

function Chooser(props: Props & { all: ChangedFile[] }) {
  const { changeset, all, path, choose, comments, controls, hasKeys } = props;
  const [typed, setTyped] = useState("");
  const [folded, setFolded] = useState(false);
  const sought = typed.trim().toLowerCase();
  const files = all.filter((each) => each.path.toLowerCase().includes(sought));
  // A running turn may add a file above the one that is being read.
  const last = useRef<string>(undefined);
  const file = files.find((each) => each.path === (path ?? last.current)) ?? files[0] ?? all[0]!;
  last.current = file.path;
  const [previous, next] = [-1, 1].map((step) => files[files.indexOf(file) + step]);
  const stepper = (name: string, icon: "up" | "down", key: string, to?: ChangedFile) => (
    <button
      class="quiet square"
      aria-label={name}
      title={name}
      aria-keyshortcuts={hasKeys ? key : undefined}
      disabled={!to}
      onClick={() => choose(to!.path)}
    >
      <Icon name={icon} />
    </button>
  );
  return (
    <div class="chooser">
      <div class="files">
        <div class="totals">
          <button class="quiet" aria-expanded={!folded} onClick={() => setFolded(!folded)}>
            <Icon name={folded ? "down" : "up"} /> {counted(files.length, "file")}
          </button>
          <Counts files={files} />
          {(all.length > MOST_FILES_UNFILTERED || typed) && (
            <input
              aria-label="Filter the files"
              placeholder="Filter"
              autocapitalize="off"
              spellcheck={false}
              value={typed}
              onInput={({ currentTarget }) => setTyped(currentTarget.value)}
            />
          )}
        </div>
        {files.length > 0 && !folded && <FileList chosen={file} {...{ files, choose, comments }} />}
      </div>
      <div class="file">
        <div class="file-heading">
          <code>
            <Revealed text={file.path} />
          </code>
          {file.status !== "modified" && <span class="tag">{STATUSES[file.status]}</span>}
          <span>
            {controls?.(file)}
            {stepper("Previous file", "up", "[", previous)}
            {stepper("Next file", "down", "]", next)}
          </span>
        </div>
        <FileDiff key={file.path} {...{ changeset, file, comments }}>
          {next && (
            <button class="quiet onward" onClick={() => choose(next.path)}>
              Next: <Revealed text={next.path} />
            </button>
          )}
        </FileDiff>
      </div>
    </div>
  );
}
