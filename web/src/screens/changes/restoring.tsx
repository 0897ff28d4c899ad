// Putting files back as they were before a turn, for each dialog that offers it.

import { useLayoutEffect, useState } from "preact/hooks";
import { Revealed } from "../../content/Revealed";
import { call, denied } from "../../gateway/connection";
import type { ChangedFile, ChangingTurn, Chat, Restored } from "../../gateway/protocol";
import { Refusal } from "../../gateway/socket";
import { mayActOn } from "../../state/hosts";
import { counted } from "../../ui/words";
import "./restoring.css";

const MOST_NAMED = 200;

export const mayRestore = ({ hostId, unreachable }: Chat) =>
  !unreachable && mayActOn(hostId) && !denied("approvals");

/** A branch goes on with the restored files only if it is not given a worktree of its own. */
export const inSameFolder = ({ inWorktree, cwd }: Chat) => ({
  worktree: false,
  cwd: inWorktree ? cwd : undefined,
});

interface Plan {
  /** The first turn to be undone, and all after it. */
  turns: ChangingTurn[];
  files: ChangedFile[];
  more: number;
}

/** Restore `only` one file, or all that the turns from the first that `isFirst` on have changed. */
export function useRestoring(
  sessionKey: string,
  isFirst: (turn: ChangingTurn) => boolean,
  only?: ChangedFile,
) {
  const [plan, setPlan] = useState<Plan>();
  const [problem, setProblem] = useState<string>();
  const [theirs, setTheirs] = useState<string[]>([]);
  useLayoutEffect(() => {
    planned(sessionKey, isFirst, only).then(setPlan, (error: Error) => setProblem(error.message));
  }, []);
  const paths = (plan?.files ?? [])
    .filter(({ path, oldPath = path }) => !theirs.includes(path) && !theirs.includes(oldPath))
    .map(({ path }) => path);

  /** Give nothing if someone else has changed a file. The next try then leaves that one out. */
  const restore = async (): Promise<Restored | undefined> => {
    try {
      return await call("chat.restore", {
        sessionKey,
        beforeRunId: plan!.turns[0]!.runId,
        paths: only || theirs.length ? paths : undefined,
      });
    } catch (error) {
      if (!(error instanceof Refusal) || error.reason !== "CHANGED_SINCE") throw error;
      const found = (error.details.paths as string[]).filter((path) => !theirs.includes(path));
      if (!found.length) throw error;
      setTheirs([...theirs, ...found]);
      return undefined;
    }
  };

  const names = (
    <>
      {theirs.length > 0 && (
        <div class="problem" role="alert">
          Nothing was restored, because someone else has since changed:
          <Names paths={theirs} />
          {paths.length > 0 && "The others can be restored by themselves."}
        </div>
      )}
      <Names paths={paths} more={theirs.length ? 0 : plan?.more} />
    </>
  );
  return { turns: plan?.turns, problem, paths, isPartial: theirs.length > 0, restore, names };
}

async function planned(
  sessionKey: string,
  isFirst: (turn: ChangingTurn) => boolean,
  only?: ChangedFile,
): Promise<Plan> {
  const { turns: every = [], files, more = 0 } = await call("chat.changes", { sessionKey });
  const from = every.findIndex(isFirst);
  const turns = from < 0 ? [] : every.slice(from);
  if (only) return { turns, files: [only], more: 0 };
  if (from === 0) return { turns, files, more };
  const byPath = new Map<string, ChangedFile>();
  let unlisted = 0;
  for (const { runId } of turns) {
    // oxlint-disable-next-line no-await-in-loop -- The machine compares one at a time anyway.
    const ofTurn = await call("chat.changes", { sessionKey, runId });
    for (const file of ofTurn.files) if (!byPath.has(file.path)) byPath.set(file.path, file);
    unlisted += ofTurn.more ?? 0;
  }
  return { turns, files: [...byPath.values()], more: unlisted };
}

export function Names({ paths, more = 0 }: { paths: string[]; more?: number }) {
  const unnamed = Math.max(paths.length - MOST_NAMED, 0) + more;
  return paths.length ? (
    <ul class="file-names" tabIndex={paths.length > 5 ? 0 : undefined}>
      {paths.slice(0, MOST_NAMED).map((path) => (
        <li key={path}>
          <Revealed text={path} />
        </li>
      ))}
      {unnamed > 0 && <li>and {counted(unnamed, "other")}</li>}
    </ul>
  ) : null;
}
