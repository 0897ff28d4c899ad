import { useState } from "preact/hooks";
import { call } from "../gateway/session";
import type { Locator, Row } from "../gateway/shapes";
import { Refusal } from "../gateway/socket";
import { chatPath, go } from "../state/route";
import { Confirm } from "../ui/Confirm";
import { Dialog } from "../ui/Dialog";
import { Form } from "../ui/Form";
import { useAction } from "../ui/hooks";
import { Target } from "./TurnControls";

interface Options {
  fresh?: boolean;
  cwd?: string;
  atTurn?: string;
  worktree?: boolean;
}

interface Props extends Pick<Options, "fresh" | "atTurn"> {
  locator: Locator;
  row: Row;
  close: () => void;
}

export async function openBranch(locator: Locator, options: Options) {
  const opened = await call("sessions.catalog.continue", {
    catalogId: "codex",
    ...locator,
    ...options,
  });
  go(chatPath(opened.sessionKey));
}

export const lacksFolder = (error: unknown) =>
  error instanceof Refusal && error.reason === "CWD_MISSING";

export function ConfirmBranch(props: Props) {
  const { locator, row, fresh, atTurn, close } = props;
  const [worktree, setWorktree] = useState(false);
  const [folderGone, setFolderGone] = useState(false);
  const running = row.activity === "running";
  const branch = () =>
    openBranch(locator, { fresh, atTurn, worktree }).catch((error) => {
      setFolderGone(lacksFolder(error));
      throw error;
    });
  if (folderGone) return <ChooseFolder {...props} />;
  return (
    <Confirm
      title={atTurn ? "Branch from this turn?" : "Branch a running session?"}
      verb="Branch"
      work={branch}
      close={close}
    >
      <Target locator={locator} row={row} />
      {atTurn && (
        <p>The branch knows nothing that was said after this turn. Files are not rolled back.</p>
      )}
      {running && (
        <p>Another Codex is in the middle of a turn. That unfinished work is left out.</p>
      )}
      <label class="option">
        <input
          type="checkbox"
          checked={worktree}
          onChange={({ currentTarget }) => setWorktree(currentTarget.checked)}
        />
        <span>
          Work in a new Git worktree{" "}
          <small>A folder of its own, from the last commit. Uncommitted changes stay behind.</small>
        </span>
      </label>
      {running && !worktree && (
        <p>
          Without one, both would work in the same folder, so the branch starts read-only.{" "}
          <code>/codex permissions default</code> lets it write.
        </p>
      )}
    </Confirm>
  );
}

export function ChooseFolder({ locator, row, atTurn, close }: Props) {
  const [cwd, setCwd] = useState("");
  const action = useAction();
  const work = () =>
    openBranch(locator, { cwd: cwd.trim(), fresh: true, atTurn }).catch((error) => {
      throw lacksFolder(error) ? new Error("There is no such folder on that machine.") : error;
    });
  return (
    <Dialog title="This thread's folder is gone" onClose={close}>
      <Target locator={locator} row={row} />
      <Form verb="Branch there" action={action} work={work} close={close}>
        <p>
          It worked in <code>{row.cwd}</code>.
        </p>
        <label class="field">
          The full path of a folder to work in instead
          <input
            required
            value={cwd}
            onInput={({ currentTarget }) => setCwd(currentTarget.value)}
          />
        </label>
      </Form>
    </Dialog>
  );
}
