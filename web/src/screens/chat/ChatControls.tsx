import { useState } from "preact/hooks";
import { call } from "../../gateway/connection";
import type { Chat } from "../../gateway/protocol";
import { mayActOn } from "../../state/hosts";
import { Dialog } from "../../ui/Dialog";
import { useAction, useAnswer } from "../../ui/hooks";
import { lazy } from "../../ui/lazy";
import { Problem, Waiting } from "../../ui/Notice";
import { BranchChat } from "../branching/dialogs";
import type { Notes } from "./notes";

const Review = lazy(async () => (await import("./Review")).Review);

const DEFAULT_EFFORT = "default";

interface Props {
  chat: Chat;
  running: boolean;
  notes: Notes;
  onSent: () => void;
}

export function ChatControls({ chat, running, notes, onSent }: Props) {
  const [open, setOpen] = useState<"effort" | "review" | "branch">();
  const action = useAction();
  const close = () => setOpen(undefined);
  const togglePlan = () =>
    action.run(() => call("sessions.patch", { key: chat.key, plan: !chat.plan }));
  return (
    <>
      <div class={running ? "chat-controls running" : "chat-controls"}>
        <button
          class="quiet"
          title="Codex plans in a read-only sandbox"
          aria-pressed={!!chat.plan}
          onClick={togglePlan}
        >
          Plan mode
        </button>
        <button class="quiet" onClick={() => setOpen("effort")}>
          Effort: {chat.effort ?? DEFAULT_EFFORT}
        </button>
        <button class="quiet" disabled={running} onClick={() => setOpen("review")}>
          Review…
        </button>
        {mayActOn(chat.hostId) && (
          <button class="quiet" onClick={() => setOpen("branch")}>
            Branch…
          </button>
        )}
        <Problem text={action.error?.message} />
      </div>
      {open === "branch" && <BranchChat chat={chat} close={close} />}
      {open === "effort" && <Effort chat={chat} close={close} />}
      {open === "review" && (
        <Review sessionKey={chat.key} notes={notes} onSent={onSent} close={close} />
      )}
    </>
  );
}

function Effort({ chat, close }: { chat: Chat; close: () => void }) {
  const { answer, problem } = useAnswer(() => call("models.list", { sessionKey: chat.key }));
  const action = useAction();
  const models = answer?.models ?? [];
  const model =
    models.find(({ id }) => id === chat.model) ?? models.find(({ isDefault }) => isDefault);
  const choose = (effort: string) =>
    action.run(() => call("sessions.patch", { key: chat.key, effort }).then(close));
  return (
    <Dialog title="Effort" onClose={close}>
      <p>How hard the model reasons, from the next turn on.</p>
      <div class="efforts">
        {[DEFAULT_EFFORT, ...(model?.efforts ?? [])].map((effort) => (
          <button
            key={effort}
            aria-pressed={effort === (chat.effort ?? DEFAULT_EFFORT)}
            onClick={() => choose(effort)}
          >
            {effort}
          </button>
        ))}
      </div>
      {!answer && !problem && <Waiting text="Asking Codex what the model offers…" />}
      <Problem text={action.error?.message ?? problem} />
      <div class="buttons">
        <button onClick={close}>Cancel</button>
      </div>
    </Dialog>
  );
}
