// The comments that have been gathered, and sending them.

import { useState } from "preact/hooks";
import { Revealed } from "../../content/Revealed";
import { call } from "../../gateway/connection";
import { CopyButton } from "../../ui/CopyButton";
import { Dialog } from "../../ui/Dialog";
import { useAction } from "../../ui/hooks";
import { hasKeyboard } from "../../ui/messageBox";
import { Problem } from "../../ui/Notice";
import { counted } from "../../ui/words";
import { CommentField } from "./CommentField";
import { placeOf, type Comments } from "./comments";

/** Deliver the message, and say what became of it. */
export type Send = (message: ReturnType<Comments["asMessage"]>) => Promise<string>;

export const toChat =
  (sessionKey: string): Send =>
  async (message) => {
    const { status } = await call("chat.send", { sessionKey, ...message, queue: true });
    return status === "queued" ? "Your comments are queued." : "Your comments were sent.";
  };

/** With no way to `send` them, they can be copied. */
export function CommentBar({ comments, send }: { comments: Comments; send?: Send }) {
  const action = useAction();
  const [listing, setListing] = useState(false);
  const [outcome, setOutcome] = useState("");
  const written = comments.written.value;
  const deliver = async () => {
    setOutcome(await send!(comments.asMessage()));
    comments.remove(written);
  };
  const hint = `${hasKeyboard.matches ? "Press a line's number" : "Tap a line"} to comment on it.`;
  return (
    <div class="comment-bar">
      <Problem text={action.error?.message} />
      <p role="status">
        {!written.length ? outcome || hint : !send && "This session takes no reply now."}
      </p>
      {written.length > 0 && (
        <>
          <button onClick={() => setListing(true)}>{counted(written.length, "comment")}…</button>
          {send ? (
            <button class="primary" aria-busy={action.busy} onClick={() => action.run(deliver)}>
              Send comments
            </button>
          ) : (
            <CopyButton text={() => comments.asMessage().message} what="the comments" />
          )}
        </>
      )}
      {listing && <Gathered comments={comments} close={() => setListing(false)} />}
    </div>
  );
}

function Gathered({ comments, close }: { comments: Comments; close: () => void }) {
  const [atFirst] = useState(comments.written.value); // A field stays while its text is replaced.
  const listed = atFirst.flatMap(({ path, line }) => comments.on(path, line) ?? []);
  return (
    <Dialog title="Your comments" onClose={close}>
      <ul class="gathered">
        {listed.map((comment) => (
          <li key={comment.id}>
            <small>
              <Revealed text={comment.path} />, {placeOf(comment.line)}
            </small>
            <code>
              <Revealed text={comment.line.text.trim()} />
            </code>
            <CommentField comment={comment} comments={comments} />
          </li>
        ))}
      </ul>
      <div class="buttons">
        <button disabled={!listed.length} onClick={() => comments.remove(listed)}>
          Delete all
        </button>
        <button class="primary" onClick={close}>
          Done
        </button>
      </div>
    </Dialog>
  );
}
