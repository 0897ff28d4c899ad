// Making a branch on another machine: the choice of machine, the preview, and the progress.

import { useEffect, useState } from "preact/hooks";
import { call, on } from "../../gateway/connection";
import { LOCAL_HOST, type Place } from "../../gateway/locator";
import type { MovePreview, MoveProgress } from "../../gateway/protocol";
import { Refusal } from "../../gateway/socket";
import { hostLabel, mayActOn } from "../../state/hosts";
import { chatPath, go } from "../../state/route";
import { machines } from "../../state/shell";
import { Dialog } from "../../ui/Dialog";
import { Option } from "../../ui/fields";
import { useAction, useAnswerFor } from "../../ui/hooks";
import { Problem, Sentence, Waiting } from "../../ui/Notice";
import { size } from "../tidy/words";
import { MoveQuestion, type Terms } from "./MoveQuestion";
import "./move.css";

const LINK_LOST = "The gateway is not connected. The move may go on, so look among your chats.";

interface Props {
  place: Place;
  /** The machine that it is on now. */
  hostId: string;
  close: () => void;
}

export function Move({ place, hostId, close }: Props) {
  const others = [LOCAL_HOST, ...(machines.value ?? []).map((each) => each.hostId)].filter(
    (each) => each !== hostId,
  );
  const usable = others.filter((each) => !hindrance(each));
  const [toHostId, choose] = useState(usable.length === 1 ? usable[0] : undefined);
  const [moving, setMoving] = useState(false);
  return (
    <Dialog title="Continue on another machine" onClose={close}>
      <p>A branch is made there, with the history and the code. Everything here stays as it is.</p>
      <fieldset disabled={moving}>
        <legend>Machine</legend>
        {others.map((each) => (
          <Option
            key={each}
            group="machine"
            checked={each === toHostId}
            disabled={!usable.includes(each)}
            onChange={() => choose(each)}
            detail={hindrance(each)}
          >
            <bdi>{hostLabel(each)}</bdi>
          </Option>
        ))}
      </fieldset>
      {!usable.length && (
        <p>
          No other machine can take it now. Pair one, or allow control of it, under{" "}
          <a href="/machines">Machines</a>.
        </p>
      )}
      {toHostId ? (
        <Destination key={toHostId} {...{ place, toHostId, close }} onMoving={setMoving} />
      ) : (
        <div class="buttons">
          <button onClick={close}>Cancel</button>
        </div>
      )}
    </Dialog>
  );
}

function hindrance(hostId: string): string | undefined {
  const machine = machines.value?.find((each) => each.hostId === hostId);
  if (machine && !machine.connected) return "It is offline.";
  if (machine && !machine.control) return "It does not allow control.";
  return mayActOn(hostId) ? undefined : "Only an admin's device acts on another machine.";
}

interface DestinationProps extends Omit<Props, "hostId"> {
  toHostId: string;
  onMoving: (moving: boolean) => void;
}

function Destination({ place, toHostId, close, onMoving }: DestinationProps) {
  const [terms, setTerms] = useState<Terms>({});
  const asked = { ...terms, toHostId };
  const { answer, problem } = useAnswerFor(
    JSON.stringify(terms),
    () => call("sessions.move.preview", { ...place, ...asked }).catch(asAnswer),
    "node.changed",
  );
  const preview = answer instanceof Refusal ? undefined : answer;
  const action = useAction();
  const [madeKey, setMadeKey] = useState<string>();
  useEffect(() => onMoving(action.busy), [action.busy]);
  // As an effect, it takes nobody away who has closed the dialog and gone on to something else.
  useEffect(() => {
    if (!madeKey) return;
    close();
    go(chatPath(madeKey));
  }, [madeKey]);
  const move = async () => {
    const made = await (
      "sessionKey" in place
        ? call("chat.branch", { ...place, ...asked })
        : call("sessions.catalog.continue", { ...place, ...asked })
    ).catch(withoutAdviceToRepeat);
    setMadeKey(made.sessionKey);
  };
  return (
    <>
      {!answer && !problem && <Waiting text="Looking at what would travel…" />}
      {answer instanceof Refusal && (
        <MoveQuestion refusal={answer} hostId={toHostId} terms={terms} onChange={setTerms} />
      )}
      {preview && <Preview preview={preview} provider={terms.provider} />}
      {action.busy && (
        <Progress id={"sessionKey" in place ? place.sessionKey : place.threadId} to={toHostId} />
      )}
      <Problem text={action.error?.message ?? problem} />
      <div class="buttons">
        {!action.busy && Object.keys(terms).length > 0 && (
          <button class="quiet" onClick={() => setTerms({})}>
            Choose again
          </button>
        )}
        <button onClick={close}>{action.busy ? "Close" : "Cancel"}</button>
        <button
          class="primary"
          disabled={!preview}
          aria-busy={action.busy}
          onClick={() => action.run(move)}
        >
          Continue there
        </button>
      </div>
    </>
  );
}

function asAnswer(error: Refusal): Refusal {
  if (error.reason === "OFFLINE") throw error;
  return error;
}

function withoutAdviceToRepeat(error: Refusal): never {
  throw error.reason === "OFFLINE" ? new Error(LINK_LOST) : error;
}

function Preview({ preview, provider }: { preview: MovePreview; provider?: string }) {
  const [history, ...code] = preview.travels;
  return (
    <div class="move-preview">
      <p>
        It will work in {preview.project && "a new worktree of "}
        <code>{preview.cwd}</code>
        {provider && (
          <>
            , on the provider <code>{provider}</code>
          </>
        )}
        .
      </p>
      <Listed
        title="What travels"
        lines={[`${history} (${size(preview.historyBytes)})`, ...code]}
      />
      <Listed title="What does not" lines={preview.stays} />
    </div>
  );
}

function Listed({ title, lines }: { title: string; lines: string[] }) {
  return (
    <>
      <h3>{title}</h3>
      <ul aria-label={title}>
        {lines.map((line) => (
          <li key={line}>
            <Sentence text={line} />
          </li>
        ))}
      </ul>
    </>
  );
}

function Progress({ id, to }: { id: string; to: string }) {
  const [told, setTold] = useState<MoveProgress>();
  useEffect(
    () =>
      on("sessions.move.progress", (now) => now.id === id && now.toHostId === to && setTold(now)),
    [],
  );
  const { stage = "packing", sent = 0, total = 0 } = told ?? {};
  const words = {
    packing: "Packing…",
    sending: `Sending ${size(sent)} of ${size(total)}…`,
    unpacking: "Unpacking…",
  };
  return (
    <div class="move-progress">
      {stage === "sending" ? (
        <progress aria-label="Sent" value={sent} max={total} />
      ) : (
        <progress aria-label={words[stage]} />
      )}
      <p>{words[stage]} It goes on if you close this.</p>
    </div>
  );
}
