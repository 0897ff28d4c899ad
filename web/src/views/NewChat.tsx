import { signal } from "@preact/signals";
import { useId, useState } from "preact/hooks";
import { call, denied } from "../gateway/session";
import { localFolders } from "../state/catalog";
import { chats } from "../state/overview";
import { chatPath, go } from "../state/route";
import { Dialog } from "../ui/Dialog";
import { useAction, useAnswer } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { Problem } from "../ui/Notice";
import { shortPath } from "../ui/words";
import { DEFAULT_MODEL, ModelPicker } from "./ModelPicker";

const asking = signal(false);
const close = () => (asking.value = false);

export function NewChatButton() {
  return denied("write") ? null : (
    <button class="new-chat" aria-keyshortcuts="n" onClick={() => (asking.value = true)}>
      <Icon name="plus" /> New chat
    </button>
  );
}

export const NewChat = () => (asking.value ? <Choices /> : null);

function Choices() {
  const [cwd, setCwd] = useState("");
  const [model, setModel] = useState(DEFAULT_MODEL);
  const offer = useAnswer(() => call("models.list"));
  const catalogued = useAnswer(localFolders).answer ?? []; // The catalog may be switched off.
  const recent = chats.value?.sessions.map((chat) => chat.cwd) ?? [];
  const foldersId = useId();
  const action = useAction();
  const submit = (event: Event) => {
    event.preventDefault();
    action.run(async () => {
      const { key } = await call("sessions.create", {
        cwd: cwd.trim() || undefined,
        model: model === DEFAULT_MODEL ? undefined : model,
      });
      close();
      go(chatPath(key));
    });
  };
  return (
    <Dialog title="New chat" onClose={close}>
      <form onSubmit={submit}>
        <label class="field">
          Folder
          <input
            list={foldersId}
            autocapitalize="off"
            spellcheck={false}
            placeholder={shortPath(offer.answer?.defaultCwd)}
            title={offer.answer && `If left empty: ${offer.answer.defaultCwd}`}
            value={cwd}
            onInput={({ currentTarget }) => setCwd(currentTarget.value)}
          />
        </label>
        <datalist id={foldersId}>
          {[...new Set([...recent, ...catalogued])].map((path) => (
            <option key={path} value={path} />
          ))}
        </datalist>
        <ModelPicker offer={offer} value={model} onChange={setModel} />
        <Problem text={action.error?.message} />
        <div class="buttons">
          <button type="button" onClick={close}>
            Cancel
          </button>
          <button class="primary" aria-busy={action.busy}>
            Start
          </button>
        </div>
      </form>
    </Dialog>
  );
}
