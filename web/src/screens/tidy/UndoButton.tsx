import type { Batch } from "../../gateway/protocol";
import { ConfirmButton } from "../../ui/Confirm";
import { useAction } from "../../ui/hooks";
import { Problem } from "../../ui/Notice";
import { undo } from "./batches";
import { NO_OTHER_CLIENT } from "./words";

interface Props {
  batch: Batch;
  /** Its name, where it has neighbours. */
  label?: string;
  shortcut?: string;
}

/** To undo a restore is to archive, so that asks first. */
export function UndoButton({ batch, label, shortcut }: Props) {
  const action = useAction();
  if (!batch.canUndo) return null;
  if (batch.action === "restore") {
    return (
      <ConfirmButton
        text="Undo"
        label={label}
        title="Archive them again?"
        verb="Archive"
        work={() => undo(batch)}
      >
        <p>{NO_OTHER_CLIENT}</p>
      </ConfirmButton>
    );
  }
  return (
    <>
      <button
        aria-label={label}
        aria-keyshortcuts={shortcut}
        aria-busy={action.busy}
        onClick={() => action.run(() => undo(batch))}
      >
        Undo
      </button>
      <Problem text={action.error?.message} />
    </>
  );
}
