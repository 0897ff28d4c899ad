import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { call } from "../../../gateway/connection";
import { recallImage } from "../../../gateway/imageStore";
import type { Refusal } from "../../../gateway/socket";
import { isInTriage } from "../../../ui/focus";
import { useAction } from "../../../ui/hooks";
import { Icon } from "../../../ui/Icon";
import { hasKeyboard, sends, useFittedHeight } from "../../../ui/messageBox";
import { Problem } from "../../../ui/Notice";
import type { Notes } from "../notes";
import { looksLikeCommand } from "./commands";
import { Completions, useCompletions } from "./Completions";
import { useDraft, type Way } from "./draft";
import { attach, attachment, IMAGE_TYPES } from "./images";

const VERBS = { send: "Send", steer: "Steer", queue: "Queue" };

interface Props {
  sessionKey: string;
  hostId: string;
  cwd: string;
  running: boolean;
  locked: boolean;
  reachable: boolean;
  notes: Notes;
  onSent: () => void;
  onChangeFolder: () => void;
  onDelete: () => void;
}

export function Composer(props: Props) {
  const { sessionKey, hostId, cwd, running, locked, reachable, notes, onSent } = props;
  const { draft, edit, clear, markUnheard } = useDraft(sessionKey);
  const sending = useAction();
  const other = useAction();
  const field = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);
  const ready = draft.text.trim() !== "" || draft.images.length > 0;
  const reason = (sending.error as Refusal | undefined)?.reason;
  const isCommand = looksLikeCommand(draft.text);
  const way = draft.unheard ?? (running && !isCommand ? "steer" : "send");
  const completing = useCompletions(sessionKey, field, draft.text, (text) =>
    edit(() => ({ text })),
  );

  useEffect(() => void (reachable && sending.forgetError()), [reachable, cwd]);
  useLayoutEffect(() => void (hasKeyboard.matches && !isInTriage() && field.current?.focus()), []);
  useFittedHeight(field, [draft.text, running]);

  // A command's images stay until it is answered, since it may be refused.
  const afterCommand = (refused: boolean) =>
    refused ? edit((now) => ({ text: now.text || draft.text })) : clear({ ...draft, text: "" });
  const outgoing = async () => ({
    sessionKey,
    message: draft.text,
    idempotencyKey: draft.key,
    attachments: await Promise.all(draft.images.map(attachment)),
  });
  const send = async (queue: boolean) => {
    const message = await outgoing();
    if (isCommand) await notes.send(message, () => clear({ ...draft, images: [] }), afterCommand);
    else await call("chat.send", { ...message, queue }).then(() => clear(draft));
    onSent();
  };
  const steer = async () => {
    await call("chat.steer", await outgoing());
    clear(draft);
    onSent();
  };
  // What only looked like a command, such as `/tmp is full`, is meant for the running turn.
  const steerInstead = (error: Refusal) =>
    isCommand && error.reason === "RUN_IN_PROGRESS" ? steer() : Promise.reject(error);
  const deliver = (chosen: Way) =>
    sending.run(async () => {
      other.forgetError();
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
  const addImages = (files: File[]) => {
    sending.forgetError(); // It would stand in the place of this one's.
    other.run(async () => {
      const added = await attach(files, draft.images, hostId);
      edit((old) => ({ images: [...old.images, ...added] }));
    });
  };

  return (
    <form class="composer" onSubmit={submit}>
      {reason === "CWD_MISSING" ? (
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
      {reason === "BINDING_LOST" && (
        <p class="offer">
          <button type="button" onClick={props.onDelete}>
            Delete this chat
          </button>
        </p>
      )}
      {draft.unheard && (
        <p class="remark">This may have arrived. Sent again unchanged, it still runs only once.</p>
      )}
      {draft.images.length > 0 && (
        <div class="attached">
          {draft.images.map(({ id }, at) => (
            <button
              key={id}
              type="button"
              aria-label={`Remove image ${at + 1}`}
              onClick={() => edit((old) => ({ images: old.images.toSpliced(at, 1) }))}
            >
              <Thumbnail id={id} />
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
            addImages([...(currentTarget.files ?? [])]);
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
            clipboardData?.files.length && addImages([...clipboardData.files])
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
            disabled={!ready}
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

function Thumbnail({ id }: { id: string }) {
  const [url, setUrl] = useState<string>();
  useLayoutEffect(() => void recallImage(id).then(setUrl), [id]);
  return url ? <img src={url} alt="" /> : <Icon name="image" />;
}
