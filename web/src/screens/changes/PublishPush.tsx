import { useState } from "preact/hooks";
import { Revealed } from "../../content/Revealed";
import { call } from "../../gateway/connection";
import type { PushPreview } from "../../gateway/protocol";
import { NameField, Option, TextField } from "../../ui/fields";
import { Form } from "../../ui/Form";
import { useAction } from "../../ui/hooks";
import { Outcome, seeThrough, StepDialog, type StepProps, usePrograms } from "./PublishParts";

type Props = StepProps & { preview: PushPreview };

export function PushDialog(props: StepProps) {
  const preview = () => call("chat.push.preview", { sessionKey: props.chat.key });
  return (
    <StepDialog title="Push" preview={preview} {...props}>
      {(answer) => <Push {...props} preview={answer} />}
    </StepDialog>
  );
}

function Push(props: Props) {
  const { chat, close, preview } = props;
  const { branch, remote, url, hasGh } = preview;
  const [stage, setStage] = useState(preview.isPushed ? "pushed" : "push");
  const programs = usePrograms(preview.programs);
  const action = useAction();
  const push = async () => {
    await programs.run((seenPrograms) => call("chat.push", { sessionKey: chat.key, seenPrograms }));
    setStage("pushed");
  };

  if (stage === "request") return <PullRequest {...props} />;
  if (stage === "pushed") {
    const next = <button onClick={() => setStage("request")}>Open a pull request…</button>;
    return (
      <Outcome next={hasGh && next} close={close}>
        <p role="status">
          <bdi>{branch}</bdi> is pushed to <bdi>{remote}</bdi>.
        </p>
        {!hasGh && <p>To open a pull request from here, install GitHub's gh on that machine.</p>}
      </Outcome>
    );
  }
  return (
    <Form verb="Push" action={action} work={push} close={close} incomplete={!programs.isAgreed}>
      <p>
        This pushes the commits of <strong dir="auto">{branch}</strong> to <bdi>{remote}</bdi>, at{" "}
        <code>
          <Revealed text={url} />
        </code>
        .
      </p>
      {programs.view}
    </Form>
  );
}

function PullRequest({ chat, close, preview }: Props) {
  const [title, setTitle] = useState(preview.subject ?? "");
  const [body, setBody] = useState("");
  const [draft, setDraft] = useState(false);
  const [url, setUrl] = useState<string>();
  const action = useAction();
  const asked = { sessionKey: chat.key, title, body, draft };
  const open = async () => setUrl((await seeThrough(() => call("chat.pullRequest", asked))).url);

  if (url) {
    return (
      <Outcome close={close}>
        <p role="status">
          Opened{" "}
          <a href={/^https?:/.test(url) ? url : undefined} target="_blank" rel="noreferrer">
            {url}
          </a>
        </p>
      </Outcome>
    );
  }
  return (
    <Form verb="Open it" action={action} work={open} close={close} incomplete={!title.trim()}>
      <NameField
        label="The pull request's title"
        value={title}
        onInput={setTitle}
        suggestions={[]}
      />
      <TextField label="Description" value={body} onInput={setBody} />
      <Option checked={draft} onChange={setDraft}>
        As a draft
      </Option>
    </Form>
  );
}
