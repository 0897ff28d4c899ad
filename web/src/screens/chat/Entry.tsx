import type { Signal } from "@preact/signals";
import { Prompt, Reply } from "../../content/Messages";
import { Picture } from "../../content/Picture";
import { Step } from "../../content/Step";
import { call } from "../../gateway/connection";
import type { Message } from "../../gateway/protocol";
import { Sentence } from "../../ui/Notice";
import { textOf } from "./conversation";

const VOID = { unsent: "Not sent: the model never got this", undone: "Undone" };

interface Props {
  message: Signal<Message>;
  chatKey: string;
  cwd: string;
  /** Something runs in the chat's background, so a command that has not ended may live. */
  alive: boolean;
  onEdit?: (message: Message) => void;
}

export function Entry({ message, chatKey, cwd, alive, onEdit }: Props) {
  const { id, runId, role, content, view, item, streaming, void: why } = message.value;
  const text = textOf(message.value);
  // A branch ends between turns, so a message that steered one cannot be edited.
  const editable = onEdit && role === "user" && id === `${runId}:prompt` && !why;
  const image = async (imageId: string) => {
    const found = await call("chat.image", { sessionKey: chatKey, imageId });
    return `data:${found.mimeType};base64,${found.content}`;
  };
  return (
    <div class={why ? "entry void" : editable ? "entry editable" : "entry"}>
      {why && role !== "tool" && <span class="tag urgent">{VOID[why]}</span>}
      {role === "user" && (
        <Prompt text={text}>
          {content.map(({ imageId }) => imageId && <Picture load={() => image(imageId)} />)}
        </Prompt>
      )}
      {editable && (
        <button
          class="quiet"
          title="Change it, and send it in a new branch"
          onClick={() => onEdit(message.value)}
        >
          Edit
        </button>
      )}
      {role === "assistant" && <Reply text={text} streaming={streaming} />}
      {role === "tool" && (
        <Step view={view} raw={item} text={text} cwd={cwd} streaming={streaming || alive} />
      )}
      {role === "system" && (
        <p class="remark">
          <Sentence text={text} />
        </p>
      )}
    </div>
  );
}
