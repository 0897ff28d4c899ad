import { useState } from "preact/hooks";
import { call } from "../../gateway/connection";
import type { Merged, MergePreview } from "../../gateway/protocol";
import { go } from "../../state/route";
import { Form } from "../../ui/Form";
import { useAction } from "../../ui/hooks";
import { Problem } from "../../ui/Notice";
import { changesPath } from "./address";
import { Outcome, refused, seeThrough, StepDialog, type StepProps } from "./PublishParts";

const backToChat = () => go(changesPath(), { replace: true });

export function MergeDialog(props: StepProps) {
  const preview = () => call("chat.merge.preview", { sessionKey: props.chat.key });
  return (
    <StepDialog title="Merge" preview={preview} {...props}>
      {(answer) => <Merge {...props} preview={answer} />}
    </StepDialog>
  );
}

function Merge(props: StepProps & { preview: MergePreview }) {
  const { chat, close, goTo, preview } = props;
  const { branch, into, commits } = preview;
  const [done, setDone] = useState<Merged>();
  const [conflict, setConflict] = useState<string>();
  const action = useAction();
  const asked = { sessionKey: chat.key };
  const merge = () =>
    seeThrough(() => call("chat.merge", asked)).then(setDone, (error: Error) => {
      if (!refused(error, "MERGE_CONFLICT")) throw error;
      setConflict(error.message);
    });
  const resolve = () => seeThrough(() => call("chat.merge.resolve", asked)).then(backToChat);

  if (done) return <ClearAway {...props} merged={done} />;
  if (conflict) {
    return (
      <Form verb="Ask the chat to resolve it" action={action} work={resolve} close={close}>
        <Problem text={conflict} />
        <p>
          That brings <bdi>{into}</bdi> into the worktree, and starts a turn. When it ends, commit,
          and merge again.
        </p>
      </Form>
    );
  }
  if (!commits || refused(action.error, "WORKTREE_HAS_WORK")) {
    return (
      <Outcome next={<button onClick={() => goTo("Commit")}>Commit…</button>} close={close}>
        <p role="status">
          {action.error?.message ?? (
            <>
              This chat has no commit that <bdi>{into}</bdi> lacks. Only what is committed is
              merged.
            </>
          )}
        </p>
      </Outcome>
    );
  }
  return (
    <Form verb="Merge" action={action} work={merge} close={close}>
      <p>
        <bdi>{branch}</bdi> has {commits} {commits === 1 ? "commit" : "commits"} to merge into{" "}
        <strong dir="auto">{into}</strong>.
      </p>
      <p>No hook will run. With a conflict, or changes of yours in the way, nothing is changed.</p>
    </Form>
  );
}

function ClearAway({ chat, root, close, merged }: StepProps & { merged: Merged }) {
  const action = useAction();
  const remove = () =>
    call("worktrees.remove", { hostId: chat.hostId, path: root }).then(backToChat);
  const button = (
    <button aria-busy={action.busy} onClick={() => action.run(remove)}>
      Delete the worktree
    </button>
  );
  return (
    <Outcome notices={merged.notices} next={button} close={close}>
      <p role="status">
        Merged into <bdi>{merged.into}</bdi>, which is now at {merged.commit.slice(0, 8)}.
      </p>
      <p>
        You can now delete the worktree at <code>{root}</code>, with its Git branch and the files
        there that Git ignores. The chat stays.
      </p>
      <Problem text={action.error?.message} />
    </Outcome>
  );
}
