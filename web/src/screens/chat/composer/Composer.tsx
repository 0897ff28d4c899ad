import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { call } from "../../../gateway/connection";
import type { Attachment } from "../../../gateway/protocol";
import type { Refusal } from "../../../gateway/socket";
import { useAction } from "../../../ui/hooks";
import { Icon } from "../../../ui/Icon";
import { hasKeyboard, sends, useFittedHeight } from "../../../ui/messageBox";
import { Problem } from "../../../ui/Notice";
import type { Notes } from "../notes";
import { looksLikeCommand } from "./commands";
import { Completions, useCompletions } from "./Completions";
import { useDraft, type Way } from "./draft";

const IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const MAX_IMAGE_MIB = 18.75; // They travel in base64, in a frame of 25 MiB.
const VERBS = { send: "Send", steer: "Steer", queue: "Queue" };

interface Props {
  sessionKey: string;
  cwd: string;
  running: boolean;
  locked: boolean;
  reachable: boolean;
  notes: Notes;
  onSent: () => void;
  onChangeFolder: () => void;
}

export function Composer(props: Props) {
  const { sessionKey, cwd, running, locked, reachable, notes, onSent } = props;
  const { draft, edit, clear, markUnheard } = useDraft(sessionKey);
  const sending = useAction();
  const other = useAction();
  const field = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);
  const ready = draft.text.trim() !== "" || draft.images.length > 0;
  const isCommand = looksLikeCommand(draft.text);
  const way = draft.unheard ?? (running && !isCommand ? "steer" : "send");
  const completing = useCompletions(sessionKey, field, draft.text, (text) =>
    edit(() => ({ text })),
  );

  useEffect(() => void (reachable && sending.forgetError()), [reachable, cwd]);
  useLayoutEffect(() => void (hasKeyboard.matches && field.current?.focus()), []);
  useFittedHeight(field, [draft.text, running]);

  const giveBack = () => edit((now) => (now.text ? {} : draft));
  const outgoing = () => ({
    sessionKey,
    message: draft.text,
    idempotencyKey: draft.key,
    attachments: draft.images.map(attachment),
  });
  const send = async (queue: boolean) => {
    if (isCommand) await notes.send(outgoing(), () => clear(draft), giveBack);
    else await call("chat.send", { ...outgoing(), queue }).then(() => clear(draft));
    onSent();
  };
  const steer = async () => {
    await call("chat.steer", outgoing());
    clear(draft);
    onSent();
  };
  // What only looked like a command, such as `/tmp is full`, is meant for the running turn.
  const steerInstead = (error: Refusal) =>
    isCommand && error.reason === "RUN_IN_PROGRESS" ? steer() : Promise.reject(error);
  const deliver = (chosen: Way) =>
    sending.run(async () => {
      try {
        await (chosen === "steer" ? steer() : send(chosen === "queue").catch(steerInstead));
      } catch (error) {
        if ((error as Refusal).mayHaveHappened) markUnheard(draft, chosen);
        throw error;
      }
    });
  const submit = (event: Event) => {
    event.preventDefault();
    if (ready) deliver(way);
  };
  const attach = (files: File[]) =>
    other.run(async () => {
      const urls = await Promise.all(files.map(dataUrl));
      edit((old) => ({ images: [...old.images, ...urls] }));
    });

  return (
    <form class="composer" onSubmit={submit}>
      {(sending.error as Refusal | undefined)?.reason === "CWD_MISSING" ? (
        <div class="offer problem" role="alert">
          <p>
            This chat's folder is gone: <code>{cwd}</code>
          </p>
          <button type="button" onClick={props.onChangeFolder}>
            Change folder
          </button>
        </div>
      ) : (
        <Problem text={(sending.error ?? other.error)?.message} />
      )}
      {draft.unheard && (
        <p class="remark">This may have arrived. Sent again unchanged, it still runs only once.</p>
      )}
      {draft.images.length > 0 && (
        <div class="attached">
          {draft.images.map((url, at) => (
            <button
              type="button"
              aria-label={`Remove image ${at + 1}`}
              onClick={() => edit((old) => ({ images: old.images.toSpliced(at, 1) }))}
            >
              <img src={url} alt="" />
              <Icon name="close" />
            </button>
          ))}
        </div>
      )}
      <Completions {...completing.list} locked={locked} />
      <div class={running ? "compose running" : "compose"}>
        <button
          class="quiet"
          type="button"
          aria-label="Attach an image"
          onClick={() => picker.current?.click()}
        >
          <Icon name="image" />
        </button>
        <input
          ref={picker}
          hidden
          type="file"
          multiple
          accept={IMAGE_TYPES.join()}
          onChange={({ currentTarget }) => {
            attach([...(currentTarget.files ?? [])]);
            currentTarget.value = "";
          }}
        />
        <textarea
          ref={field}
          rows={1}
          dir="auto"
          aria-label="Message"
          aria-keyshortcuts="m"
          {...completing.attributes}
          placeholder={running ? "Steer this turn, or queue the next" : "Message, or / for more"}
          value={draft.text}
          onInput={({ currentTarget: { value } }) => edit(() => ({ text: value }))}
          onPaste={({ clipboardData }) =>
            clipboardData?.files.length && attach([...clipboardData.files])
          }
          onKeyDown={(event) => {
            if (completing.takes(event)) {
              event.preventDefault();
              return event.stopPropagation(); // Escape closes the list, and does not leave the field.
            }
            if (sends(event)) submit(event);
          }}
        />
        {running && (
          <button type="button" onClick={() => other.run(() => call("chat.abort", { sessionKey }))}>
            Stop
          </button>
        )}
        {way === "steer" && !draft.unheard && (
          <button
            type="button"
            title="Send it when this turn has ended"
            disabled={!ready && !draft.images.length}
            onClick={() => deliver("queue")}
          >
            Queue
          </button>
        )}
        <button class="primary" disabled={!ready} aria-busy={sending.busy}>
          {VERBS[way]}
        </button>
      </div>
    </form>
  );
}

function attachment(url: string): Attachment {
  return {
    mimeType: url.slice("data:".length, url.indexOf(";")) as Attachment["mimeType"],
    content: url.slice(url.indexOf(",") + 1),
  };
}

function dataUrl(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    if (!IMAGE_TYPES.includes(file.type)) {
      throw new Error(`${file.name} cannot be attached. Choose a PNG, JPEG, GIF or WebP image.`);
    }
    if (file.size > MAX_IMAGE_MIB * 2 ** 20) {
      throw new Error(`${file.name} is over ${MAX_IMAGE_MIB} MiB. Choose a smaller image.`);
    }
    const reader = new FileReader();
    reader.addEventListener("load", () => resolve(reader.result as string));
    reader.addEventListener("error", () => reject(new Error(`${file.name} could not be read.`)));
    reader.readAsDataURL(file);
  });
}
