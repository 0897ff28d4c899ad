import { useState } from "preact/hooks";
import { Revealed } from "../../content/Revealed";
import { call } from "../../gateway/connection";
import type { ChangedFile, ChangingTurn, Chat, Restored } from "../../gateway/protocol";
import { chatPath, go } from "../../state/route";
import { Dialog } from "../../ui/Dialog";
import { Form } from "../../ui/Form";
import { useAction } from "../../ui/hooks";
import { Problem, Waiting } from "../../ui/Notice";
import { counted } from "../../ui/words";
import { inSameFolder, Names, useRestoring } from "./restoring";
import { turnName } from "./words";

interface Props {
  chat: Chat;
  turn: ChangingTurn;
  only?: ChangedFile;
  onDone: () => void;
  close: () => void;
}

export function Undo(props: Props) {
  const { chat, turn, only, onDone, close } = props;
  const restoring = useRestoring(chat.key, ({ runId }) => runId === turn.runId, only);
  const { turns, problem, paths, isPartial } = restoring;
  const [restored, setRestored] = useState<Restored>();
  const action = useAction();
  const work = () => restoring.restore().then(setRestored).then(onDone);
  if (restored) return <Outcome {...props} restored={restored} />;
  const later = (turns?.length ?? 1) - 1;
  return (
    <Dialog title={only ? "Undo the changes to this file?" : "Undo these changes?"} onClose={close}>
      <Form
        verb={isPartial && paths.length ? "Restore the others" : "Restore"}
        incomplete={!paths.length || !turns?.length}
        {...{ action, work, close }}
      >
        <p>
          {only ? "It goes back to how it was" : "The files go back to how they were"} before{" "}
          <q dir="auto">{turnName(turn)}</q>.{" "}
          {later > 0 &&
            `That also undoes what ${counted(later, "later turn")} did${only ? " to it" : ""}. `}
          You can undo this too.
        </p>
        {!turns && !problem && <Waiting text="Listing the files…" />}
        <Problem text={problem} />
        {restoring.names}
      </Form>
    </Dialog>
  );
}

function Outcome({ chat, turn, only, restored, onDone, close }: Props & { restored: Restored }) {
  const { paths, undoRunId, notices = [] } = restored;
  const action = useAction();
  const sessionKey = chat.key;
  const undo = (beforeRunId: string) =>
    call("chat.restore", { sessionKey, beforeRunId }).then(onDone).then(close);
  const goBack = async () => {
    const terms = { sessionKey, beforeRunId: turn.runId, ...inSameFolder(chat) };
    go(chatPath((await call("chat.branch", terms)).sessionKey));
  };
  const mayGoBack = !only && !turn.isRestore;
  return (
    <Dialog
      title={paths.length ? `Restored ${counted(paths.length, "file")}` : "No file had to change"}
      onClose={close}
    >
      <Names paths={paths} />
      {notices.map((notice) => (
        <p>
          <Revealed text={notice} />
        </p>
      ))}
      {mayGoBack && (
        <p>
          Codex still remembers its work. Going back opens a branch that ends before that turn, in
          the same folder.
        </p>
      )}
      <Problem text={action.error?.message} />
      <div class="buttons" aria-busy={action.busy}>
        {undoRunId && <button onClick={() => action.run(() => undo(undoRunId))}>Undo</button>}
        {mayGoBack && <button onClick={() => action.run(goBack)}>Go back in the chat too</button>}
        <button class="primary" autofocus onClick={close}>
          Done
        </button>
      </div>
    </Dialog>
  );
}
