// The buttons that take a chat's changes further. Each step is a dialog of its own.

import { useState } from "preact/hooks";
import type { Changes, Chat } from "../../gateway/protocol";
import { lazy } from "../../ui/lazy";
import type { Step } from "./PublishParts";
import "./publish.css";

const STEPS = {
  Commit: lazy(async () => (await import("./PublishCommit")).CommitDialog),
  Merge: lazy(async () => (await import("./PublishMerge")).MergeDialog),
  Push: lazy(async () => (await import("./PublishPush")).PushDialog),
};

interface Props {
  chat: Chat;
  changes: Changes;
  running: boolean;
  onDone: () => void;
}

export function Publish({ chat, changes, running, onDone }: Props) {
  const [step, setStep] = useState<Step>();
  const offered: Step[] = chat.inWorktree ? ["Commit", "Merge", "Push"] : ["Commit", "Push"];
  const Open = step && STEPS[step];
  const close = () => {
    setStep(undefined);
    onDone();
  };
  return (
    <>
      <div
        class="publish-steps"
        title={running ? "These wait until the turn has ended" : undefined}
      >
        {offered.map((name) => (
          <button key={name} disabled={running} onClick={() => setStep(name)}>
            {name}…
          </button>
        ))}
      </div>
      {Open && <Open chat={chat} root={changes.root} close={close} goTo={setStep} />}
    </>
  );
}
