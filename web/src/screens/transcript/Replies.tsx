// Talking to a session that another Codex holds, through that Codex's own queue.

import { useRef } from "preact/hooks";
import { otherAgent } from "../../gateway/catalogs";
import { call, denied } from "../../gateway/connection";
import { AGENT_HOME, rowKey, type Locator } from "../../gateway/locator";
import type { Reply, Row } from "../../gateway/protocol";
import type { Refusal } from "../../gateway/socket";
import { mayActOn } from "../../state/hosts";
import { useAction, useAnswer } from "../../ui/hooks";
import { sends, useFittedHeight } from "../../ui/messageBox";
import { Problem } from "../../ui/Notice";
import { useBranching } from "../branching/useBranching";
import { addToDraft, joined, useDraft } from "../chat/composer/draft";

const STATES = {
  waiting: ["Waiting", "urgent", "Its Codex takes it within about 10 seconds, or after its turn."],
  taken: ["Taken", "good", "The answer appears above."],
  returned: ["Returned", "bad", "It never ran: its Codex closed the session, or dropped it."],
  withdrawn: [],
};

interface Props {
  locator: Locator;
  row: Row;
}

type Drafting = ReturnType<typeof useDraft>;

/** A reply runs under that session's own policy, so it takes the right to approve as well. */
export const mayReply = ({ hostId, sourceHomeId }: Locator, row: Row) =>
  mayActOn(hostId) &&
  !denied("approvals") &&
  sourceHomeId !== AGENT_HOME &&
  !otherAgent({ sourceHomeId }) &&
  row.blocked?.continue !== "HOST_READ_ONLY";

export function Replies({ locator, row, lastTurnId }: Props & { lastTurnId?: string }) {
  const drafting = useDraft(`${locator.hostId} ${rowKey(locator)}`);
  const { answer, problem } = useAnswer(
    () => call("sessions.catalog.replies", locator),
    "sessions.catalog.replies.changed",
    "node.changed",
  );
  // One that was taken is in the transcript, so it is pointed out only while its turn is the last.
  const shown = (answer?.replies ?? []).filter(({ state, turnId }) =>
    state === "taken" ? turnId === lastTurnId : state !== "withdrawn",
  );
  const giveBack = (text: string) => drafting.edit((old) => ({ text: joined(old.text, text) }));
  const writing = row.canReply || drafting.draft.text !== "";
  if (!writing && !shown.length) return null;
  return (
    <section class="composer replies" aria-label="Replies">
      <Problem text={problem} />
      {shown.length > 0 && (
        <div class="queue">
          <ol aria-live="polite" tabIndex={0}>
            {shown.map((reply) => (
              <Sent key={reply.id} locator={locator} row={row} reply={reply} giveBack={giveBack} />
            ))}
          </ol>
        </div>
      )}
      {writing && <ReplyBox locator={locator} row={row} drafting={drafting} />}
    </section>
  );
}

function Sent(props: Props & { reply: Reply; giveBack: (text: string) => void }) {
  const { locator, row, reply, giveBack } = props;
  const action = useAction();
  const [name, tone, meaning] = STATES[reply.state];
  const withdraw = () => call("sessions.catalog.reply.withdraw", { ...locator, id: reply.id });
  const takeBack = () => action.run(() => withdraw().then(() => giveBack(reply.message)));
  return (
    <li>
      <div>
        <p dir="auto">{reply.message}</p>
        <small>
          <span class={`tag ${tone}`}>{name}</span> {meaning}
        </small>
      </div>
      {reply.state !== "taken" && (
        <button class="quiet" aria-busy={action.busy} onClick={takeBack}>
          {reply.state === "waiting" ? "Withdraw" : "Edit"}
        </button>
      )}
      {reply.state === "returned" && (
        // If it cannot be dismissed, it only stays listed here.
        <ContinueWith
          {...{ locator, row }}
          text={reply.message}
          onMoved={() => withdraw().catch(() => {})}
        />
      )}
      <Problem text={action.error?.message} />
    </li>
  );
}

function ReplyBox({ locator, row, drafting }: Props & { drafting: Drafting }) {
  const { draft, edit, clear, markUnheard } = drafting;
  const action = useAction();
  const box = useRef<HTMLTextAreaElement>(null);
  useFittedHeight(box, [draft.text, row.canReply]);
  const ready = row.canReply && draft.text.trim() !== "";
  const notOpen = (action.error as Refusal | undefined)?.reason === "NOT_OPEN";
  const closed = !row.canReply || notOpen;
  const send = async () => {
    try {
      const reply = { message: draft.text, idempotencyKey: draft.key };
      await call("sessions.catalog.reply", { ...locator, ...reply });
      clear(draft);
    } catch (error) {
      if ((error as Refusal).mayHaveHappened) markUnheard(draft, "send");
      throw error;
    }
  };
  const submit = (event: Event) => {
    event.preventDefault();
    if (ready) action.run(send);
  };
  return (
    <>
      <Problem text={notOpen ? undefined : action.error?.message} />
      {draft.unheard && (
        <p class="remark">This may have arrived. Sent again unchanged, it still runs only once.</p>
      )}
      {closed && draft.text && (
        <div class="offer" role="status">
          <p>No other Codex has this session open to take a reply.</p>
          <ContinueWith {...{ locator, row }} text={draft.text} onMoved={() => clear(draft)} />
        </div>
      )}
      <form class="compose" onSubmit={submit}>
        <textarea
          ref={box}
          rows={1}
          dir="auto"
          aria-label="Reply"
          aria-keyshortcuts="m"
          placeholder="Reply in its own Codex"
          title="It runs there, with that session's sandbox and approvals"
          value={draft.text}
          onInput={({ currentTarget: { value } }) => edit(() => ({ text: value }))}
          onKeyDown={(event) => sends(event) && submit(event)}
        />
        <button class="primary" disabled={!ready} aria-busy={action.busy}>
          Reply
        </button>
      </form>
    </>
  );
}

/** Open the thread's chat, with `text` in its message box. */
function ContinueWith({
  locator,
  row,
  text,
  onMoved,
}: Props & { text: string; onMoved: () => void }) {
  const action = useAction();
  const onOpened = (sessionKey: string) => {
    addToDraft(sessionKey, text);
    onMoved();
  };
  const { open, question } = useBranching(locator, row, { onOpened });
  // A chat that is behind knows nothing of what the text answers.
  const work = () => open({ fresh: row.newerThanBranch });
  return (
    <>
      <button disabled={!row.canContinue} aria-busy={action.busy} onClick={() => action.run(work)}>
        Continue with this text
      </button>
      <Problem text={action.error?.message} />
      {question}
    </>
  );
}
