import { useEffect, useState } from "preact/hooks";
import { call } from "../../gateway/connection";
import { LOCAL_HOST, type Locator } from "../../gateway/locator";
import type { Results, Row } from "../../gateway/protocol";
import { Refusal } from "../../gateway/socket";
import { dropRow, isRunning } from "../../state/catalog";
import { hostLabel, mayActOn } from "../../state/hosts";
import { go, listFilters, threadPath } from "../../state/route";
import { Dialog } from "../../ui/Dialog";
import { useAction } from "../../ui/hooks";
import { Problem, Sentence, Waiting } from "../../ui/Notice";
import { OnHost } from "../../ui/OnHost";
import { offerUndo } from "../../ui/Toast";
import { titleOf, whyNot } from "../../ui/words";
import { Target, TurnControls } from "../sessions/TurnControls";
import { WatchButton, WatchHint } from "../sessions/WatchButton";
import { ConfirmBranch, useBranching } from "./Branching";
import { Export } from "./Export";

interface Props {
  locator: Locator;
  row: Row;
}

function blocks({ canContinue, canArchive, blocked = {} }: Row) {
  if (!canContinue && blocked.continue === blocked.archive) {
    return [`It cannot be continued or archived: ${whyNot(blocked.continue)}.`];
  }
  return [
    !canContinue && `It cannot be continued: ${whyNot(blocked.continue)}.`,
    !canArchive && `It cannot be archived: ${whyNot(blocked.archive)}.`,
  ];
}

export function ThreadActions({ locator, row }: Props) {
  const action = useAction();
  const [archiving, setArchiving] = useState(false);
  const [warning, setWarning] = useState<{ fresh: boolean }>();
  const { open, question } = useBranching(locator, row);
  const branch = (fresh: boolean) => {
    if (row.activity === "running" && (fresh || !row.sessionKey)) setWarning({ fresh });
    else action.run(() => open({ fresh }));
  };
  const passive = (
    <>
      {isRunning(row) && <WatchButton locator={locator} />}
      <Export locator={locator} row={row} />
    </>
  );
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
    : "A branch leaves this thread as it is.";
  return (
    <footer class="actions">
      <Problem text={action.error?.message} />
      <WatchHint locator={locator} />
      <p class="hint">
        <OnHost hostId={locator.hostId} /> <Sentence text={hints.join(" ") || usual} />
      </p>
      <div class="buttons">
        {passive}
        <TurnControls locator={locator} row={row} />
        <button aria-keyshortcuts="e" disabled={!row.canArchive} onClick={() => setArchiving(true)}>
          Archive
        </button>
        {row.newerThanBranch && <button onClick={() => branch(true)}>New branch</button>}
        <button
          class="primary"
          aria-keyshortcuts="c"
          aria-busy={action.busy}
          disabled={!row.canContinue}
          onClick={() => branch(false)}
        >
          Continue
        </button>
      </div>
      {warning && (
        <ConfirmBranch
          locator={locator}
          row={row}
          {...warning}
          close={() => setWarning(undefined)}
        />
      )}
      {archiving && (
        <ConfirmArchive locator={locator} row={row} close={() => setArchiving(false)} />
      )}
      {question}
    </footer>
  );
}

function ConfirmArchive({ locator, row, close }: Props & { close: () => void }) {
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
      throw new Error("It has spawned more threads, so nothing was archived. Look them over.");
    }
    dropRow(locator);
    go(`/sessions${listFilters()}`, { replace: true });
    offerUndo(`Archived “${titleOf(row)}” on ${hostLabel(locator.hostId)}`, async () => {
      await call("sessions.catalog.unarchive", locator);
      go(threadPath(locator));
    });
  };
  return (
    <Dialog title="Archive this thread?" onClose={close}>
      <Target locator={locator} row={row} />
      <p>
        Make sure that no other Codex client is running it. Pilothouse cannot see an older Codex,
        and one could start between its checks and the archive.
      </p>
      {descendants.length > 0 && (
        <>
          <p>The threads that it spawned go with it:</p>
          <ul class="descendants" tabIndex={0}>
            {descendants.map(({ threadId, name }) => (
              <li>
                <code>{threadId.slice(-8)}</code> <bdi>{name}</bdi>
              </li>
            ))}
          </ul>
        </>
      )}
      <p>You can undo this for ten minutes.</p>
      {!found && !action.error && <Waiting text="Looking for threads that it spawned…" />}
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
