import { useState } from "preact/hooks";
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

const Archive = lazy(async () => (await import("./Archive")).Archive);
const Export = lazy(async () => (await import("./Export")).Export);

interface Props {
  locator: Locator;
  row: Row;
}

function blocks(row: Row) {
  const { canContinue, canArchive, blocked = {} } = row;
  if (!canContinue && blocked.continue === blocked.archive) {
    return [`It cannot be continued or archived: ${whyNot(blocked.continue)}.`];
  }
  return [
    !canContinue && `It cannot be continued: ${whyNot(blocked.continue)}.`,
    !canArchive && isListed(row) && `It cannot be archived: ${whyNot(blocked.archive)}.`,
  ];
}

function ExportButton({ locator, row }: Props) {
  const [exporting, setExporting] = useState(false);
  return (
    <>
      <button onClick={() => setExporting(true)}>Export</button>
      {exporting && <Export locator={locator} row={row} close={() => setExporting(false)} />}
    </>
  );
}

/** Under a thread that can be read, though it is not listed. A search may have given its row. */
export function UnlistedActions({
  locator,
  row,
  why,
}: {
  locator: Locator;
  row?: Row;
  why: string;
}) {
  return (
    <footer class="actions">
      <p class="hint">
        <Sentence text={why} />
      </p>
      <div class="buttons">{row && <ExportButton locator={locator} row={row} />}</div>
    </footer>
  );
}

export function ThreadActions({ locator, row }: Props) {
  const action = useAction();
  const [archiving, setArchiving] = useState(false);
  const [choosing, setChoosing] = useState<{ fresh: boolean }>();
  const { open, question } = useBranching(locator, row);
  const goOn = () => {
    if (row.activity === "running" && !row.sessionKey) setChoosing({ fresh: false });
    else action.run(() => open({}));
  };
  const passive = (
    <>
      {isRunning(row) && isListed(row) && <WatchButton locator={locator} />}
      <ExportButton locator={locator} row={row} />
    </>
  );
  if (locator.sourceHomeId === AGENT_HOME) {
    return (
      <footer class="actions">
        <p class="hint">This thread is in the agent's home, and can only be read here.</p>
        <div class="buttons">{passive}</div>
      </footer>
    );
  }
  const readOnly = row.blocked?.continue === "HOST_READ_ONLY";
  if (readOnly || (locator.hostId !== LOCAL_HOST && !mayActOn(locator.hostId))) {
    return (
      <footer class="actions">
        <WatchHint locator={locator} />
        <p class="hint">
          This thread is on <bdi>{hostLabel(locator.hostId)}</bdi>, and can only be read from here.{" "}
          {readOnly ? (
            <>
              To act on it, its node needs <code>--allow-control</code> and an admin's approval.
            </>
          ) : (
            "Only an admin's device acts on another machine."
          )}
        </p>
        <div class="buttons">{passive}</div>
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
    ? "This thread has a chat."
    : "A branch has all of this, and leaves it as it is.";
  return (
    <footer class="actions">
      <Problem text={action.error?.message} />
      <WatchHint locator={locator} />
      <p class="hint">
        <OnHost hostId={locator.hostId} /> <Sentence text={hints.join(" ") || usual} />
      </p>
      <div class="buttons">
        {passive}
        {isListed(row) && (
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
        <button disabled={!row.canContinue} onClick={() => setChoosing({ fresh: true })}>
          Branch…
        </button>
        <button
          class="primary"
          aria-keyshortcuts="c"
          aria-busy={action.busy}
          disabled={!row.canContinue}
          onClick={goOn}
        >
          Continue
        </button>
      </div>
      {choosing && (
        <BranchThread
          locator={locator}
          row={row}
          {...choosing}
          close={() => setChoosing(undefined)}
        />
      )}
      {archiving && <Archive locator={locator} row={row} close={() => setArchiving(false)} />}
      {question}
    </footer>
  );
}
