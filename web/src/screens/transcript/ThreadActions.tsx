import { useState } from "preact/hooks";
import { otherAgent } from "../../gateway/catalogs";
import { AGENT_HOME, LOCAL_HOST, type Locator } from "../../gateway/locator";
import type { Row } from "../../gateway/protocol";
import { isListed, isRunning } from "../../state/catalog";
import { hostLabel, mayActOn } from "../../state/hosts";
import { useAction } from "../../ui/hooks";
import { lazy } from "../../ui/lazy";
import { Problem, Sentence } from "../../ui/Notice";
import { OnHost } from "../../ui/OnHost";
import { whyNot } from "../../ui/words";
import { BranchThread } from "../branching/dialogs";
import { useBranching } from "../branching/useBranching";
import { TurnControls } from "../sessions/TurnControls";
import { WatchButton, WatchHint } from "../sessions/WatchButton";
import { Restore } from "../tidy";
import { Resume } from "./Resume";

const Archive = lazy(async () => (await import("./Archive")).Archive);

interface Props {
  locator: Locator;
  row: Row;
}

const mayOfferArchive = (row: Row) => isListed(row) && !otherAgent(row);

function blocks(row: Row) {
  const { canContinue, canArchive, blocked = {} } = row;
  if (!canContinue && blocked.continue === blocked.archive) {
    return [`It cannot be continued or archived: ${whyNot(blocked.continue)}.`];
  }
  return [
    !canContinue && `It cannot be continued: ${whyNot(blocked.continue)}.`,
    !canArchive && mayOfferArchive(row) && `It cannot be archived: ${whyNot(blocked.archive)}.`,
  ];
}

/** Under a session that can be read, though it is not listed. */
export function UnlistedActions({ why, archived }: { why: string; archived?: Locator }) {
  return (
    <footer class="actions">
      <p class="hint">
        <Sentence text={archived ? "This session is archived." : why} />
      </p>
      {archived && <Restore locator={archived} />}
    </footer>
  );
}

export function ThreadActions({ locator, row }: Props) {
  const action = useAction();
  const [archiving, setArchiving] = useState(false);
  const [choosing, setChoosing] = useState(false);
  const { open, question } = useBranching(locator, row);
  const goOn = () => {
    if (row.activity === "running" && !row.sessionKey) setChoosing(true);
    else action.run(() => open({}));
  };
  const watch = isRunning(row) && isListed(row) && <WatchButton locator={locator} />;
  const resume = <Resume hostId={locator.hostId} row={row} />;
  if (locator.sourceHomeId === AGENT_HOME) {
    return (
      <footer class="actions">
        <p class="hint">This session is stored in Pilothouse, and can only be read here.</p>
        <div class="buttons">{watch}</div>
      </footer>
    );
  }
  const readOnly = row.blocked?.continue === "HOST_READ_ONLY";
  if (readOnly || (locator.hostId !== LOCAL_HOST && !mayActOn(locator.hostId))) {
    return (
      <footer class="actions">
        <WatchHint locator={locator} />
        <p class="hint">
          This session is on <bdi>{hostLabel(locator.hostId)}</bdi>, and can only be read from here.{" "}
          {readOnly ? (
            <>
              To act on it, run <code>pilothouse node run --allow-control</code> there, and have an
              admin approve that.
            </>
          ) : (
            "Only an admin's device acts on another machine."
          )}
        </p>
        <div class="buttons">
          {watch}
          {resume}
        </div>
      </footer>
    );
  }
  const hints = [
    row.status === "active" && "You are watching. Its approvals stay with its own client.",
    ...blocks(row),
    row.activity === "unfinished" && "A branch leaves its unfinished turn out.",
    row.newerThanBranch && "It has gained turns, or was rewound, since its chat was branched.",
  ].filter(Boolean);
  const usual = row.sessionKey
    ? "This session has a chat."
    : otherAgent(row)
      ? "Codex gets its messages, and leaves it as it is."
      : "A branch has all of this, and leaves it as it is.";
  return (
    <footer class="actions">
      <Problem text={action.error?.message} />
      <WatchHint locator={locator} />
      <p class="hint">
        <OnHost hostId={locator.hostId} /> <Sentence text={hints.join(" ") || usual} />
      </p>
      <div class="buttons">
        {watch}
        {resume}
        {mayOfferArchive(row) && (
          <>
            <TurnControls locator={locator} row={row} />
            <button
              aria-keyshortcuts="e"
              disabled={!row.canArchive}
              onClick={() => setArchiving(true)}
            >
              Archive
            </button>
          </>
        )}
        <button
          class="primary"
          aria-keyshortcuts="c"
          aria-busy={action.busy}
          disabled={!row.canContinue}
          onClick={goOn}
        >
          {otherAgent(row) ? "Continue in Codex" : "Continue"}
        </button>
      </div>
      {choosing && <BranchThread locator={locator} row={row} close={() => setChoosing(false)} />}
      {archiving && <Archive locator={locator} row={row} close={() => setArchiving(false)} />}
      {question}
    </footer>
  );
}
