import { useState } from "preact/hooks";
import { call } from "../../gateway/connection";
import type { Chat } from "../../gateway/protocol";
import { go } from "../../state/route";
import { Confirm } from "../../ui/Confirm";
import { Dialog } from "../../ui/Dialog";
import { Form } from "../../ui/Form";
import { useAction, useAnswer } from "../../ui/hooks";
import { Icon } from "../../ui/Icon";
import { lazy } from "../../ui/lazy";
import { ChatHost } from "../../ui/OnHost";
import { DEFAULT_MODEL, ModelPicker } from "../chats/ModelPicker";

export const ChangeFolder = lazy(async () => (await import("./ChangeFolder")).ChangeFolder);

type Step = "settings" | "folder" | "reset" | "delete" | undefined;

export function ChatSettings({ chat }: { chat: Chat }) {
  const [step, setStep] = useState<Step>();
  const { key } = chat;
  const close = () => setStep(undefined);
  const remove = async () => {
    await call("sessions.delete", { key });
    go("/chats", { replace: true });
  };
  return (
    <>
      <button class="quiet" aria-label="Chat settings" onClick={() => setStep("settings")}>
        <Icon name="sliders" />
      </button>
      {step === "settings" && <Settings chat={chat} setStep={setStep} />}
      {step === "folder" && <ChangeFolder chat={chat} close={close} />}
      {step === "reset" && (
        <Confirm
          title="Reset this chat?"
          verb="Reset"
          work={() => call("sessions.reset", { key })}
          close={close}
        >
          <p>
            <ChatHost chat={chat} />
          </p>
          <p>Its messages are cleared, and the next one starts a new thread.</p>
        </Confirm>
      )}
      {step === "delete" && (
        <Confirm title="Delete this chat?" verb="Delete" work={remove} close={close}>
          <p>
            <ChatHost chat={chat} />
          </p>
          <p>
            <strong dir="auto">{chat.displayName}</strong> and its messages go for good. So does a
            thread that it made in the agent’s home, with any turns taken there in a terminal. The
            files in its folder stay.
          </p>
        </Confirm>
      )}
    </>
  );
}

function Settings({ chat, setStep }: { chat: Chat; setStep: (step: Step) => void }) {
  // Only what was edited is sent, so that a change from elsewhere is not undone.
  const [edits, setEdits] = useState<{ label?: string; model?: string }>({});
  const action = useAction();
  const close = () => setStep(undefined);
  const work = (more: { hidden?: boolean } = {}) =>
    call("sessions.patch", { key: chat.key, ...edits, ...more }).then(close);
  return (
    <Dialog title="Chat settings" onClose={close}>
      <p>
        <ChatHost chat={chat} />
      </p>
      <Form verb="Save" action={action} work={work} close={close}>
        <label class="field">
          Name
          <input
            dir="auto"
            maxLength={500}
            placeholder={chat.label ? "Its own title" : chat.displayName}
            value={edits.label ?? chat.label ?? ""}
            onInput={({ currentTarget }) => setEdits({ ...edits, label: currentTarget.value })}
          />
        </label>
        {chat.modelLocked ? (
          <p class="remark">
            <Icon name="lock" /> This chat is locked to a thread in your Codex home, so it cannot
            change its model, be reset or be deleted. You can hide it.
          </p>
        ) : (
          <ChatModel
            chat={chat}
            value={edits.model ?? chat.model ?? DEFAULT_MODEL}
            onChange={(model) => setEdits({ ...edits, model })}
          />
        )}
        <div class="buttons apart">
          <button type="button" onClick={() => action.run(() => work({ hidden: !chat.hidden }))}>
            {chat.hidden ? "Unhide" : "Hide"}
          </button>
          <button type="button" onClick={() => setStep("folder")}>
            Change folder…
          </button>
          {!chat.modelLocked && (
            <>
              <button type="button" onClick={() => setStep("reset")}>
                Reset…
              </button>
              <button type="button" onClick={() => setStep("delete")}>
                Delete…
              </button>
            </>
          )}
        </div>
      </Form>
    </Dialog>
  );
}

function ChatModel(props: { chat: Chat; value: string; onChange: (id: string) => void }) {
  const offer = useAnswer(() => call("models.list", { sessionKey: props.chat.key }));
  return (
    <ModelPicker
      offer={offer}
      hostId={props.chat.hostId}
      value={props.value}
      onChange={props.onChange}
    />
  );
}
