import { useEffect, useState } from "preact/hooks";
import { call } from "../../gateway/connection";
import type { Locator } from "../../gateway/locator";
import type { Results, Row } from "../../gateway/protocol";
import { Refusal } from "../../gateway/socket";
import { dropRow } from "../../state/catalog";
import { listPath } from "../../state/route";
import { Dialog } from "../../ui/Dialog";
import { useAction } from "../../ui/hooks";
import { Problem, Waiting } from "../../ui/Notice";
import { Target } from "../sessions/TurnControls";
import { leaveArchived } from "../tidy/batches";

interface Props {
  locator: Locator;
  row: Row;
  close: () => void;
}

export function Archive({ locator, row, close }: Props) {
  const [found, setFound] = useState<Results["sessions.catalog.descendants"]>();
  const action = useAction();
  const look = () => call("sessions.catalog.descendants", locator).then(setFound);
  useEffect(() => action.run(look), []);
  const descendants = found?.descendants ?? [];

  const archive = async () => {
    const agreed = {
      confirmNoOtherRunner: true,
      descendants: descendants.map(({ threadId }) => threadId),
    };
    try {
      await call("sessions.catalog.archive", { ...locator, ...agreed });
    } catch (error) {
      if (!(error instanceof Refusal && error.reason === "HAS_DESCENDANTS")) throw error;
      await look();
      throw new Error("It has started more sub-agents, so nothing was archived. Look them over.");
    }
    dropRow(locator);
    leaveArchived(locator, listPath());
  };
  return (
    <Dialog title="Archive this session?" onClose={close}>
      <Target locator={locator} row={row} />
      <p>
        Make sure that no other Codex client is running it. Pilothouse cannot see an older Codex,
        and one could start between its checks and the archive.
      </p>
      {descendants.length > 0 && (
        <>
          <p>Its sub-agents go with it:</p>
          <ul class="descendants" tabIndex={0}>
            {descendants.map(({ threadId, name }) => (
              <li>
                <code>{threadId.slice(-8)}</code> <bdi>{name}</bdi>
              </li>
            ))}
          </ul>
        </>
      )}
      <p>It frees no space, and you can restore it at any time.</p>
      {!found && !action.error && <Waiting text="Looking for its sub-agents…" />}
      <Problem text={action.error?.message} />
      <div class="buttons">
        <button onClick={close}>Cancel</button>
        <button
          class="primary"
          disabled={!found}
          aria-busy={action.busy}
          onClick={() => action.run(archive)}
        >
          Archive
        </button>
      </div>
    </Dialog>
  );
}
