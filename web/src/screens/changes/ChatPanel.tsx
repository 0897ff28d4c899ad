import { useRef, useState } from "preact/hooks";
import type { ChangedFile, ChangingTurn, Chat } from "../../gateway/protocol";
import { filter, go } from "../../state/route";
import { useCommands } from "../../ui/Command";
import { useStore } from "../../ui/hooks";
import { age, counted } from "../../ui/words";
import { ALL, changesPath, openChanges } from "./address";
import { Changeset } from "./changeset";
import { CommentBar, toChat } from "./CommentBar";
import { Comments } from "./comments";
import { Files } from "./Files";
import { Panel } from "./Panel";
import { Publish } from "./Publish";
import { mayRestore } from "./restoring";
import { Undo } from "./Undo";
import { turnName } from "./words";

export function ChatPanel({ chat, running }: { chat: Chat; running: boolean }) {
  const open = openChanges();
  const runId = open === ALL ? undefined : open;
  const changeset = useStore(() => new Changeset({ sessionKey: chat.key, runId }), [runId]);
  const comments = useStore(() => new Comments(chat.key), []);
  const [undoing, setUndoing] = useState<{ turn: ChangingTurn; only?: ChangedFile }>();
  const changes = changeset.changes.value;
  const known = useRef<ChangingTurn[]>([]); // They stay on offer while another one loads.
  const turns = (known.current = changes ? (changes.turns ?? []) : known.current);
  const turn = runId ? turns.find((each) => each.runId === runId) : turns[0];
  const undoable = mayRestore(chat) && changes?.files.length ? turn : undefined;
  const last = turns.at(-1);
  useCommands([
    last && { name: "Show the last turn's changes", icon: "diff", run: () => show(last.runId) },
    last &&
      mayRestore(chat) &&
      !running && {
        name: "Undo the last turn…",
        icon: "undo",
        run: () => setUndoing({ turn: last }),
      },
  ]);
  const undoButton = (text: string, only?: ChangedFile) =>
    undoable && (
      <button
        class={only && "quiet"}
        disabled={running}
        title={running ? "Files can be restored when the turn has ended" : undefined}
        onClick={() => setUndoing({ turn: undoable, only })}
      >
        {text}
      </button>
    );
  return (
    <Panel
      title="Changes"
      controls={
        <>
          <Turns turns={turns} runId={runId} />
          {undoButton(runId ? "Undo turn…" : "Undo all…")}
        </>
      }
    >
      {changes && mayRestore(chat) && (
        <Publish {...{ chat, changes, running }} onDone={changeset.refresh} />
      )}
      <Files
        {...{ changeset, comments }}
        hasKeys
        path={filter("file")}
        choose={(path) => show(open, path)}
        none={runId ? "This turn changed no file." : "What this chat changes will show here."}
        controls={(file) => undoButton("Undo file…", file)}
      />
      {(!!changes?.files.length || comments.written.value.length > 0) && (
        <CommentBar comments={comments} send={toChat(chat.key)} />
      )}
      {undoing && (
        <Undo
          chat={chat}
          {...undoing}
          onDone={changeset.refresh}
          close={() => setUndoing(undefined)}
        />
      )}
    </Panel>
  );
}

/** Moving within the panel adds nothing to the history, so Back closes it. */
const show = (changes?: string, file?: string) => go(changesPath(changes, file), { replace: true });

function Turns({ turns, runId }: { turns: ChangingTurn[]; runId?: string }) {
  const options = turns.map((turn) => (
    <option key={turn.runId} value={turn.runId}>
      {turnName(turn)} ({counted(turn.files, "file")}, {age(turn.atMs)})
    </option>
  ));
  return (
    <select
      aria-label="Turn"
      value={runId ?? ALL}
      onChange={({ currentTarget }) => show(currentTarget.value)}
    >
      <option value={ALL}>All turns</option>
      {runId && !turns.some((turn) => turn.runId === runId) && (
        <option value={runId}>One turn</option>
      )}
      {options.toReversed()}
    </select>
  );
}
