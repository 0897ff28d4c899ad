import { useMemo, useState } from "preact/hooks";
import { randomId } from "../../gateway/storage";
import { Dialog } from "../../ui/Dialog";
import { Option } from "../../ui/fields";
import { Form } from "../../ui/Form";
import { useAction } from "../../ui/hooks";
import type { Notes } from "./notes";

const TARGETS = [
  { label: "The uncommitted changes" },
  { label: "The changes since a base branch", option: "--base", field: "Branch" },
  { label: "One commit", option: "--commit", field: "Commit" },
];

interface Props {
  sessionKey: string;
  notes: Notes;
  onSent: () => void;
  close: () => void;
}

export function Review({ sessionKey, notes, onSent, close }: Props) {
  const [target, setTarget] = useState(TARGETS[0]!);
  const [revision, setRevision] = useState("");
  const action = useAction();
  const message = target.option ? `/review ${target.option} ${revision.trim()}` : "/review";
  const idempotencyKey = useMemo(randomId, [message]); // Sent again after a failure, it runs once.
  // A refusal shows in the chat, as that of a typed command does.
  const work = () =>
    notes.send({ sessionKey, message, idempotencyKey }, close, onSent).then(onSent);
  return (
    <Dialog title="Review" onClose={close}>
      <Form verb="Review" action={action} work={work} close={close}>
        <fieldset>
          <legend>What should Codex review?</legend>
          {TARGETS.map((each) => (
            <Option
              key={each.label}
              group="target"
              checked={each === target}
              onChange={() => setTarget(each)}
            >
              {each.label}
            </Option>
          ))}
        </fieldset>
        {target.field && (
          <label class="field">
            {target.field}
            <input
              required
              pattern="\s*\S+\s*"
              title="One name, with no spaces"
              autocapitalize="off"
              spellcheck={false}
              value={revision}
              onInput={({ currentTarget }) => setRevision(currentTarget.value)}
            />
          </label>
        )}
      </Form>
    </Dialog>
  );
}
