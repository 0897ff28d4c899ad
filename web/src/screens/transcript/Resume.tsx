import { useState } from "preact/hooks";
import { otherAgent } from "../../gateway/catalogs";
import type { Row } from "../../gateway/protocol";
import { hostLabel } from "../../state/hosts";
import { Dialog } from "../../ui/Dialog";
import { RunThis } from "../../ui/RunThis";

/** The way back into another agent's session, which only that agent can resume. */
export function Resume({ hostId, row }: { hostId: string; row: Row }) {
  const [isOpen, setOpen] = useState(false);
  const close = () => setOpen(false);
  if (!row.resumeCommand) return null;
  return (
    <>
      <button onClick={() => setOpen(true)}>Resume…</button>
      {isOpen && (
        <Dialog title={`Resume in ${otherAgent(row)}`} onClose={close}>
          {(row.activity === "running" || row.activity === "open") && (
            <p>It is open already. Quit it there first, or one of the two will lose its turns.</p>
          )}
          <RunThis command={row.resumeCommand} machine={hostLabel(hostId)} />
          <div class="buttons">
            <button onClick={close}>Close</button>
          </div>
        </Dialog>
      )}
    </>
  );
}
