// One batch from start to end: its preview, its progress, and what came of it.

import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { call } from "../../gateway/connection";
import type { Batch, PreviewBatch, Step } from "../../gateway/protocol";
import { dropRow } from "../../state/catalog";
import { Dialog } from "../../ui/Dialog";
import { rescueFocus } from "../../ui/focus";
import { useAction } from "../../ui/hooks";
import { Problem, Sentence, Waiting } from "../../ui/Notice";
import { ending, opened, recent, sizeOf, type Opened } from "./batches";
import { UndoButton } from "./UndoButton";
import { amounts, headline, nameOf, NO_OTHER_CLIENT, sessions, size, VERBS } from "./words";
import "./tidy.css";

const STEPS_AT_FIRST = 50;

export function BatchDialog({ shown, close }: { shown: Opened; close: () => void }) {
  if ("id" in shown) return <Outcome key={shown.id} id={shown.id} close={close} />;
  return <Preview {...shown} close={close} />;
}

interface PreviewProps {
  asked: PreviewBatch;
  decided: (started: boolean) => void;
  close: () => void;
}

function Preview({ asked, decided, close }: PreviewProps) {
  const [batch, setBatch] = useState<Batch>();
  const action = useAction();
  const go = useRef<HTMLButtonElement>(null);
  useEffect(() => action.run(() => call("tidy.preview", asked).then(setBatch)), []);
  useEffect(() => () => decided(false), []);
  useLayoutEffect(() => go.current?.focus(), [batch]);

  const start = async ({ id, waiting }: Batch) => {
    await call("tidy.start", { id, confirmNoOtherRunner: true });
    decided(true);
    const running = (opened.value = { id });
    const ended = await ending(id);
    if (ended.action === "archive") stepsOf(ended, "done").forEach(dropFromLists);
    // With nothing new to read, the bar that offers the undo says enough.
    const isAsShown = ended.action === "archive" && ended.done.sessions === waiting.sessions;
    if (opened.peek() !== running || !isAsShown) return;
    close();
    rescueFocus();
  };
  const verb = VERBS[asked.action ?? "archive"].now;
  const going = batch ? stepsOf(batch, "waiting") : [];
  const title = batch && !going.length ? `Nothing to ${verb.toLowerCase()}` : undefined;
  return (
    <Dialog
      title={title ?? `${verb} ${batch ? sessions(going.length) : "sessions"}?`}
      onClose={close}
    >
      {!batch && !action.error && <Waiting text="Checking each session…" />}
      {batch && going.length > 0 && (
        <>
          <Steps label={amounts(batch.waiting)} steps={going} />
          {batch.action === "archive" && <Consequences steps={going} />}
        </>
      )}
      {batch && <Skipped batch={batch} />}
      {batch?.notices?.map((notice) => (
        <p class="remark">
          <Sentence text={notice} />
        </p>
      ))}
      <Problem text={action.error?.message} />
      <div class="buttons batch-buttons">
        <button onClick={close}>{title ? "Close" : "Cancel"}</button>
        {!title && (
          <button
            ref={go}
            class="primary"
            disabled={!batch}
            aria-busy={action.busy}
            onClick={() => batch && action.run(() => start(batch))}
          >
            {verb}
          </button>
        )}
      </div>
    </Dialog>
  );
}

function Consequences({ steps }: { steps: Step[] }) {
  return (
    <>
      <p>Archiving takes a session out of the lists. It frees no space, and you can undo it.</p>
      {steps.some((step) => step.session.threadId) && <p>{NO_OTHER_CLIENT}</p>}
    </>
  );
}

function Outcome({ id, close }: { id: string; close: () => void }) {
  const [ended, setEnded] = useState<Batch>();
  const [problem, setProblem] = useState<string>();
  const stop = useAction();
  useEffect(() => void ending(id).then(setEnded, (error) => setProblem(error.message)), []);
  const batch = ended ?? recent.value?.find((each) => each.id === id);
  const left = batch ? batch.waiting.sessions + batch.unsure.sessions : 1;
  return (
    <Dialog title={batch ? headline(batch) : "Starting…"} onClose={close}>
      {batch?.state === "running" && (
        <>
          <progress
            class="batch-progress"
            aria-label="Progress"
            max={sizeOf(batch)}
            value={sizeOf(batch) - left}
          />
          <p>It goes on if you close this, or the page.</p>
        </>
      )}
      {ended && (
        <>
          <Steps label={VERBS[ended.action].done} steps={stepsOf(ended, "done")} />
          <Steps label="Undone since" steps={stepsOf(ended, "undone")} />
          <Steps label="Cut short, so it may have been done" steps={stepsOf(ended, "unsure")} />
          <Steps label="Not reached before it stopped" steps={stepsOf(ended, "waiting")} />
          <Skipped batch={ended} />
        </>
      )}
      <Problem text={problem ?? stop.error?.message} />
      <div class="buttons batch-buttons">
        {batch?.state === "running" && (
          <button aria-busy={stop.busy} onClick={() => stop.run(() => call("tidy.stop", { id }))}>
            Stop
          </button>
        )}
        {ended && <UndoButton batch={ended} />}
        <button class="primary" autofocus onClick={close}>
          Close
        </button>
      </div>
    </Dialog>
  );
}

/** Those with the same reason stand together, under it. */
function Skipped({ batch }: { batch: Batch }) {
  const steps = stepsOf(batch, "skipped");
  const messages = [...new Set(steps.map((step) => step.message))];
  return (
    <>
      {messages.map((message) => {
        const alike = steps.filter((step) => step.message === message);
        return <Steps label={`${alike.length} skipped. ${message}`} steps={alike} skipped />;
      })}
    </>
  );
}

function Steps({ label, steps, skipped }: { label: string; steps: Step[]; skipped?: boolean }) {
  const [limit, setLimit] = useState(STEPS_AT_FIRST);
  if (!steps.length) return null;
  return (
    <div class={skipped ? "batch-steps skipped" : "batch-steps"}>
      <p>
        <Sentence text={label} />
      </p>
      <ul aria-label={label} tabIndex={0}>
        {steps.slice(0, limit).map(({ session, descendants = [] }) => (
          <li>
            <bdi>{nameOf(session)}</bdi>
            {descendants.length > 0 && (
              <small>
                + {descendants.length} sub-agent{descendants.length > 1 && "s"}
              </small>
            )}
            <small dir="auto">{session.hostLabel}</small>
            {session.bytes > 0 && <small>{size(session.bytes)}</small>}
          </li>
        ))}
        {steps.length > limit && (
          <li>
            <button class="quiet wide" onClick={() => setLimit(Infinity)}>
              Show all {steps.length.toLocaleString("en")}
            </button>
          </li>
        )}
      </ul>
    </div>
  );
}

const stepsOf = (batch: Batch, state: Step["state"]) =>
  batch.steps?.filter((step) => step.state === state) ?? [];

function dropFromLists({ session: { hostId, threadId, sourceHomeId } }: Step) {
  if (threadId) dropRow({ hostId, threadId, sourceHomeId });
}
