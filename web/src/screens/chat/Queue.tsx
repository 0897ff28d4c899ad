import { useState } from "preact/hooks";
import { call } from "../../gateway/connection";
import type { Chat, Queued } from "../../gateway/protocol";
import { ConfirmButton } from "../../ui/Confirm";
import { Dialog } from "../../ui/Dialog";
import { TextField } from "../../ui/fields";
import { Form } from "../../ui/Form";
import { useAction, useAnswer } from "../../ui/hooks";
import { Problem } from "../../ui/Notice";
import { counted } from "../../ui/words";

export function Queue({ chat }: { chat: Chat }) {
  const [editing, setEditing] = useState<Queued>();
  return (
    <>
      {!!chat.queued && <List chat={chat} onEdit={setEditing} />}
      {editing && (
        <Edit sessionKey={chat.key} queued={editing} close={() => setEditing(undefined)} />
      )}
    </>
  );
}

function List({ chat, onEdit }: { chat: Chat; onEdit: (queued: Queued) => void }) {
  const sessionKey = chat.key;
  const list = useAnswer(
    () => call("chat.queue.list", { sessionKey }),
    "sessions.changed",
    "node.changed",
  );
  const action = useAction();
  return (
    <section class="queue" aria-label="Queue">
      {chat.queuePaused ? (
        <header class="urgent">
          The queue is paused.
          <button onClick={() => action.run(() => call("chat.queue.resume", { sessionKey }))}>
            Resume
          </button>
        </header>
      ) : (
        <header>Queued, to be sent in turn</header>
      )}
      <Problem text={action.error?.message ?? list.problem} />
      <ol>
        {list.answer?.queued.map((queued) => (
          <li key={queued.runId} class={queued.steering ? "steering" : undefined}>
            <p dir="auto">
              {!!queued.images && <span class="tag">{counted(queued.images, "image")}</span>}{" "}
              {queued.message}
            </p>
            {queued.steering ? (
              <small>Joins this turn at its next step</small>
            ) : (
              <>
                <button class="quiet" onClick={() => onEdit(queued)}>
                  Edit
                </button>
                <ConfirmButton
                  quiet
                  text="Remove"
                  title="Remove this queued message?"
                  verb="Remove"
                  work={() => call("chat.queue.remove", { sessionKey, runId: queued.runId })}
                >
                  <p dir="auto">{queued.message || "It has only images."}</p>
                </ConfirmButton>
              </>
            )}
          </li>
        ))}
      </ol>
    </section>
  );
}

/** It stays open if its message is sent meanwhile, so that what was typed is not lost. */
function Edit({
  sessionKey,
  queued,
  close,
}: {
  sessionKey: string;
  queued: Queued;
  close: () => void;
}) {
  const [message, setMessage] = useState(queued.message);
  const action = useAction();
  const work = () =>
    call("chat.queue.edit", { sessionKey, runId: queued.runId, message }).then(close);
  return (
    <Dialog title="Edit the queued message" onClose={close}>
      <Form verb="Save" action={action} work={work} close={close} incomplete={!message.trim()}>
        <TextField label="Text" value={message} onInput={setMessage} />
      </Form>
    </Dialog>
  );
}
