import { useState } from "preact/hooks";
import { call } from "../../gateway/connection";
import type { Chat } from "../../gateway/protocol";
import { Dialog } from "../../ui/Dialog";
import { Form } from "../../ui/Form";
import { useAction, useAnswer } from "../../ui/hooks";
import { ChatHost } from "../../ui/OnHost";
import { DEFAULT_MODEL, ModelPicker } from "../chats/ModelPicker";

export function ChatSettings({ chat, close }: { chat: Chat; close: () => void }) {
  // Only what was edited is sent, so that a change from elsewhere is not undone.
  const [edits, setEdits] = useState<{ label?: string; model?: string }>({});
  const action = useAction();
  const work = () => call("sessions.patch", { key: chat.key, ...edits }).then(close);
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
            This chat is stored in Codex, so it keeps its model and cannot be reset. For another
            model, make a branch.
          </p>
        ) : (
          <ChatModel
            chat={chat}
            value={edits.model ?? chat.model ?? DEFAULT_MODEL}
            onChange={(model) => setEdits({ ...edits, model })}
          />
        )}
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
