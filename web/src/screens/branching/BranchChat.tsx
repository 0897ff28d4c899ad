import { useMemo, useState } from "preact/hooks";
import { call } from "../../gateway/connection";
import type { Attachment, Chat, Message } from "../../gateway/protocol";
import { randomId } from "../../gateway/storage";
import { chatPath, go } from "../../state/route";
import { Dialog } from "../../ui/Dialog";
import { Option, TextField } from "../../ui/fields";
import { Fold } from "../../ui/Fold";
import { Form } from "../../ui/Form";
import { useAction } from "../../ui/hooks";
import { ChatHost } from "../../ui/OnHost";
import { shortPath } from "../../ui/words";
import { inSameFolder } from "../changes/restoring";
import { useRollBack } from "../changes/useRollBack";
import { textOf } from "../chat/conversation";
import { FolderField } from "../chats/FolderField";
import { Choices, type Chosen } from "./Choices";
import { WithChanges, WORKTREE } from "./Worktree";

interface Props {
  chat: Chat;
  close: () => void;
}

export function BranchChat({ chat, close }: Props) {
  const { terms, fields } = useTerms(chat);
  const action = useAction();
  const work = async () => go(chatPath((await call("chat.branch", terms)).sessionKey));
  return (
    <Dialog title="Branch this chat" onClose={close}>
      <p>
        <ChatHost chat={chat} />
      </p>
      <Form verb="Branch" action={action} work={work} close={close}>
        <p>A new chat starts with this one's finished turns. This one stays as it is.</p>
        {fields}
      </Form>
    </Dialog>
  );
}

export function EditMessage({ chat, message, close }: Props & { message: Message }) {
  const [text, setText] = useState(textOf(message));
  const rollBack = useRollBack(chat, message);
  const { terms, fields } = useTerms(chat, rollBack.wanted);
  const action = useAction();
  const imageIds = message.content.flatMap(({ imageId }) => imageId ?? []);
  // If the send fails, another try goes to the same branch, and runs there only once.
  const made = useMemo<{ key?: string }>(() => ({}), [JSON.stringify(terms)]);
  const idempotencyKey = useMemo(randomId, [text, made]);
  const work = async () => {
    const attachments = await Promise.all(imageIds.map((id) => attachment(chat.key, id)));
    if (!(await rollBack.run())) return;
    made.key ??= (await call("chat.branch", { ...terms, beforeRunId: message.runId })).sessionKey;
    await call("chat.send", { sessionKey: made.key, message: text, attachments, idempotencyKey });
    go(chatPath(made.key));
  };
  const incomplete = !text.trim() && !imageIds.length;
  return (
    <Dialog title="Edit this message" onClose={close}>
      <p>
        <ChatHost chat={chat} />
      </p>
      <Form verb="Branch and send" {...{ action, work, close, incomplete }}>
        <TextField label="Text" value={text} onInput={setText} />
        <p>
          It is sent{imageIds.length > 0 && `, with its image${imageIds.length > 1 ? "s" : ""},`} in
          a new chat that has only what came before it. This chat stays as it is.
        </p>
        {rollBack.field}
        <Fold summary="Folder, model and history" body={() => fields} />
      </Form>
    </Dialog>
  );
}

async function attachment(sessionKey: string, imageId: string): Promise<Attachment> {
  const { mimeType, content } = await call("chat.image", { sessionKey, imageId });
  return { mimeType, content };
}

function useTerms(chat: Chat, staysInFolder = false) {
  // Two chats in one worktree would write over each other.
  const [chosenPlace, setPlace] = useState(chat.inWorktree ? "worktree" : "same");
  const place = staysInFolder ? "same" : chosenPlace;
  const [withChanges, setWithChanges] = useState(false);
  const [cwd, setCwd] = useState("");
  const [chosen, setChosen] = useState<Chosen>({});
  const option = (name: string) => ({
    group: "place",
    checked: place === name,
    onChange: () => setPlace(name),
  });
  const terms = {
    ...chosen,
    sessionKey: chat.key,
    worktree: place === "worktree",
    withChanges: place === "worktree" && withChanges,
    cwd: place === "other" ? cwd.trim() : undefined,
    ...(staysInFolder && inSameFolder(chat)),
  };
  const fields = (
    <>
      <fieldset hidden={staysInFolder}>
        <legend>Work in</legend>
        {!chat.inWorktree && (
          <Option {...option("same")} detail={shortPath(chat.cwd)}>
            The same folder
          </Option>
        )}
        <Option {...option("worktree")} detail={WORKTREE}>
          A new Git worktree
        </Option>
        <Option {...option("other")}>Another folder</Option>
      </fieldset>
      {place === "worktree" && <WithChanges value={withChanges} onChange={setWithChanges} />}
      {place === "other" && (
        <FolderField required label="Full path" hostId={chat.hostId} value={cwd} onInput={setCwd} />
      )}
      <Choices
        offeredBy={{ sessionKey: chat.key }}
        usualModel={chat.model ?? "The same as this chat's"}
        chosen={chosen}
        onChange={setChosen}
      />
    </>
  );
  return { terms, fields };
}
