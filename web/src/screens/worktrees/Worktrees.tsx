// The Git worktrees that were made for chats, and deleting them.

import { useRef, useState } from "preact/hooks";
import { call, denied } from "../../gateway/connection";
import type { Worktree } from "../../gateway/protocol";
import { mayActOn } from "../../state/hosts";
import { chatPath } from "../../state/route";
import { ConfirmButton } from "../../ui/Confirm";
import { Heading } from "../../ui/Heading";
import { useAnswerFor } from "../../ui/hooks";
import { Empty, Problem, Sentence, Waiting } from "../../ui/Notice";
import { OnHost } from "../../ui/OnHost";
import { counted, folderName } from "../../ui/words";
import { size } from "../tidy/words";
import "./worktrees.css";

const STATES: Record<Worktree["state"], string> = {
  uncommitted: "Uncommitted changes",
  unmerged: "Unmerged commits",
  merged: "Merged",
  clean: "No work",
};
const LOST =
  "Files that Git ignores go too. A chat there stays readable, and must be moved to go on.";

const hasWork = ({ state }: Worktree) => state === "uncommitted" || state === "unmerged";
const mayDelete = ({ hostId, busy, problem }: Worktree) =>
  mayActOn(hostId) && !denied("approvals") && !busy && !problem;
const summaryOf = (some: Worktree[]) =>
  `${counted(some.length, "worktree")}, ` +
  size(some.reduce((sum, { bytes }) => sum + bytes, 0)).replace(" ", "\u00a0");

type Delete = (chosen: Worktree[]) => Promise<void>;

export function Worktrees() {
  const [round, setRound] = useState(0);
  const [told, setTold] = useState<string[]>([]);
  const { answer, problem } = useAnswerFor(
    String(round),
    () => call("worktrees.list", {}),
    "node.changed",
  );
  // The last answer stays until the next comes, so that the screen keeps its place.
  const last = useRef(answer);
  const { worktrees, notices = [] } = (last.current = answer ?? last.current) ?? {};
  const remove: Delete = async (chosen) => {
    try {
      for (const each of chosen) {
        const { hostId, path } = each;
        const removed = await call("worktrees.remove", { hostId, path, force: hasWork(each) });
        const words = [`Deleted ${folderName(path)}.`, ...(removed.notices ?? [])];
        setTold((earlier) => [...earlier, words.join(" ")]);
      }
    } finally {
      setRound((now) => now + 1);
    }
  };
  return (
    <section class="detail" aria-label="Worktrees">
      <Heading title="Worktrees">
        <span>Those made for chats, on all machines</span>
      </Heading>
      <div class="scroller">
        <div class="worktrees">
          <Problem text={problem} />
          <div role="status">
            {[...told, ...notices].map((text) => (
              <p class="remark">
                <Sentence text={text} />
              </p>
            ))}
          </div>
          {!worktrees && !problem && <Waiting text="Measuring…" />}
          {worktrees?.length === 0 && (
            <Empty title="No worktrees">A new chat or a branch can ask for one.</Empty>
          )}
          {!!worktrees?.length && <List worktrees={worktrees} remove={remove} />}
        </div>
      </div>
    </section>
  );
}

function List({ worktrees, remove }: { worktrees: Worktree[]; remove: Delete }) {
  const spare = worktrees.filter((each) => mayDelete(each) && !hasWork(each));
  return (
    <>
      <header>
        <h2>{summaryOf(worktrees)}</h2>
        {spare.length > 0 && (
          <ConfirmButton
            text={`Delete ${spare.length} with no work…`}
            title={`Delete ${summaryOf(spare)}?`}
            verb="Delete"
            work={() => remove(spare)}
          >
            <p>They hold nothing uncommitted or unmerged. Their Git branches go with them.</p>
            <p>{LOST}</p>
          </ConfirmButton>
        )}
      </header>
      <ul>
        {worktrees.map((each) => (
          <Row key={`${each.hostId} ${each.path}`} worktree={each} remove={remove} />
        ))}
      </ul>
    </>
  );
}

function Row({ worktree, remove }: { worktree: Worktree; remove: Delete }) {
  const { hostId, path, branch, base, bytes, state, sessionKey, chatName, problem } = worktree;
  const name = folderName(path);
  return (
    <li>
      <div>
        <bdi title={path}>{name}</bdi>
        <span class="facts">
          <span class={hasWork(worktree) ? "tag urgent" : "tag plain"}>
            {problem ? "Unreadable" : STATES[state]}
          </span>
          {worktree.busy && <span class="tag">In use</span>}
          <span>{`${worktree.isLarger ? "Over " : ""}${size(bytes)}`}</span>
          {base && <bdi>From {base}</bdi>}
          <OnHost hostId={hostId} />
          {sessionKey ? (
            <a href={chatPath(sessionKey)}>
              <bdi>{chatName}</bdi>
            </a>
          ) : (
            <span>No chat</span>
          )}
        </span>
        {problem && (
          <p class="remark">
            <Sentence text={problem} />
          </p>
        )}
      </div>
      {mayDelete(worktree) && (
        <ConfirmButton
          quiet
          text="Delete…"
          label={`Delete ${name}`}
          title="Delete this worktree?"
          verb={hasWork(worktree) ? "Keep a snapshot and delete" : "Delete"}
          work={() => remove([worktree])}
        >
          <p>
            <OnHost hostId={hostId} />
          </p>
          <p>
            <bdi>{path}</bdi> goes, with its Git branch <bdi>{branch}</bdi>.
          </p>
          {hasWork(worktree) && (
            <p>
              <strong>It holds {STATES[state].toLowerCase()}.</strong> They are first kept as a
              commit in your repository, and you are told how to get that back.
            </p>
          )}
          <p>{LOST}</p>
        </ConfirmButton>
      )}
    </li>
  );
}
