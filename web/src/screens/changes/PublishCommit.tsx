import { useState } from "preact/hooks";
import { Revealed } from "../../content/Revealed";
import { call } from "../../gateway/connection";
import type { CommitPreview, Committable, Committed } from "../../gateway/protocol";
import { Option, TextField } from "../../ui/fields";
import { Form } from "../../ui/Form";
import { useAction } from "../../ui/hooks";
import { Notices, Outcome, StepDialog, type StepProps, usePrograms } from "./PublishParts";

export function CommitDialog(props: StepProps) {
  const preview = () => call("chat.commit.preview", { sessionKey: props.chat.key });
  return (
    <StepDialog title="Commit" preview={preview} {...props}>
      {(answer) => <Commit {...props} preview={answer} />}
    </StepDialog>
  );
}

function Commit({ chat, close, goTo, preview }: StepProps & { preview: CommitPreview }) {
  const { files, branch, concludesMerge } = preview;
  const own = files.filter((file) => file.byChat);
  const [chosen, setChosen] = useState(new Set(own.map((file) => file.path)));
  const [message, setMessage] = useState(concludesMerge ? "Merge, and resolve conflicts" : "");
  const [done, setDone] = useState<Committed>();
  const programs = usePrograms(preview.programs);
  const action = useAction();
  const commit = async () => {
    const asked = { sessionKey: chat.key, message, paths: chosen.size ? [...chosen] : undefined };
    setDone(await programs.run((seenPrograms) => call("chat.commit", { ...asked, seenPrograms })));
  };

  if (done || !(files.length || concludesMerge)) {
    const next = chat.inWorktree && <button onClick={() => goTo("Merge")}>Merge…</button>;
    return (
      <Outcome notices={done?.notices} next={next} close={close}>
        <p role="status">
          {done ? `Committed ${done.commit.slice(0, 8)}.` : "All is committed already."}
        </p>
      </Outcome>
    );
  }
  const isIncomplete = !(message.trim() && (chosen.size || concludesMerge) && programs.isAgreed);
  const others = files.filter((file) => !file.byChat);
  const choice = { chosen, setChosen };
  return (
    <Form verb="Commit" action={action} work={commit} close={close} incomplete={isIncomplete}>
      <p>
        This commits to <bdi>{branch ?? "no branch"}</bdi>.{" "}
        {concludesMerge
          ? "It concludes the merge, with all that the merge brought."
          : "Whatever else you have staged stays staged."}
      </p>
      <TextField label="Commit message" value={message} onInput={setMessage} />
      {!concludesMerge && (
        <>
          <Files legend="This chat's changes" files={own} {...choice} />
          <Files legend="Other uncommitted changes" files={others} {...choice} />
        </>
      )}
      <Notices texts={preview.notices} />
      {programs.view}
    </Form>
  );
}

interface FilesProps {
  legend: string;
  files: Committable[];
  chosen: Set<string>;
  setChosen: (chosen: Set<string>) => void;
}

function Files({ legend, files, chosen, setChosen }: FilesProps) {
  const choose = (some: Committable[]) => (on: boolean) => {
    const next = new Set(chosen);
    for (const { path } of some) next[on ? "add" : "delete"](path);
    setChosen(next);
  };
  if (!files.length) return null;
  return (
    <fieldset>
      <legend>{legend}</legend>
      <div class="publish-files">
        {files.length > 3 && (
          <Option checked={files.every(({ path }) => chosen.has(path))} onChange={choose(files)}>
            All {files.length.toLocaleString()} files
          </Option>
        )}
        {files.map((file) => (
          <Option
            key={file.path}
            checked={chosen.has(file.path)}
            onChange={choose([file])}
            detail={detailOf(file)}
          >
            <code>
              <Revealed text={file.oldPath ? `${file.oldPath} → ${file.path}` : file.path} />
            </code>
          </Option>
        ))}
      </div>
    </fieldset>
  );
}

const detailOf = ({ status, alsoByOthers }: Committable) =>
  alsoByOthers ? `${status}, and may also have edits that are not this chat's` : status;
