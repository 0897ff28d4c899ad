import { useState } from "preact/hooks";
import { otherAgent } from "../../gateway/catalogs";
import type { Locator } from "../../gateway/locator";
import type { Row } from "../../gateway/protocol";
import { Dialog } from "../../ui/Dialog";
import { Form } from "../../ui/Form";
import { useAction } from "../../ui/hooks";
import { holderOf } from "../../ui/words";
import { Target } from "../sessions/TurnControls";
import { Choices, type Chosen } from "./Choices";
import { useBranching, type Options } from "./useBranching";
import { WorktreeOptions, type WorktreeTerms } from "./Worktree";

interface Props extends Pick<Options, "fresh" | "atTurn"> {
  locator: Locator;
  row: Row;
  close: () => void;
}

export function BranchThread({ locator, row, fresh, atTurn, close }: Props) {
  const [place, setPlace] = useState<WorktreeTerms>({});
  const [chosen, setChosen] = useState<Chosen>({});
  const { open, question } = useBranching(locator, row, { onDone: close });
  const action = useAction();
  const { hostId, sourceHomeId } = locator;
  const running = row.activity === "running";
  const title = running ? "Branch a running session?" : "New branch";
  const branch = () => open({ fresh, atTurn, ...place, ...chosen });
  if (question) return question;
  return (
    <Dialog title={atTurn ? "Branch from this turn?" : title} onClose={close}>
      <Target locator={locator} row={row} />
      <Form verb="Branch" action={action} work={branch} close={close}>
        {atTurn && (
          <p>The branch knows nothing that was said after this turn. Files are not rolled back.</p>
        )}
        {running && (
          <p>{holderOf(row)} is in the middle of a turn. That unfinished work is left out.</p>
        )}
        <WorktreeOptions value={place} onChange={setPlace} />
        {running && !place.worktree && (
          <p>
            Without one, both would work in the same folder, so the branch starts read-only.{" "}
            <code>/codex permissions default</code> lets it write.
          </p>
        )}
        <Choices
          offeredBy={{ hostId, sourceHomeId, home: "user" }}
          usualModel="Codex's choice"
          messagesOnly={!!otherAgent(locator)}
          chosen={chosen}
          onChange={setChosen}
        />
      </Form>
    </Dialog>
  );
}
