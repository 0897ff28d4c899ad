import { useState } from "preact/hooks";
import { useStore } from "../../ui/hooks";
import { Changeset } from "./changeset";
import { CommentBar, toChat } from "./CommentBar";
import { Comments } from "./comments";
import { Files } from "./Files";

/** All that a chat has changed, for any view. It fills the height that it is given. */
export function ChatChanges({ chatKey, readOnly }: { chatKey: string; readOnly?: boolean }) {
  const changeset = useStore(() => new Changeset({ sessionKey: chatKey }), [chatKey]);
  const comments = useStore(() => new Comments(chatKey), [chatKey]);
  const [path, choose] = useState<string>();
  return (
    <>
      <Files
        {...{ changeset, path, choose }}
        none="This chat has changed no file."
        comments={readOnly ? undefined : comments}
      />
      {!readOnly && <CommentBar comments={comments} send={toChat(chatKey)} />}
    </>
  );
}
