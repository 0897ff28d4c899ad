// What the dialogs of commit, merge and push share.

import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Revealed } from "../../content/Revealed";
import type { Chat, Programs } from "../../gateway/protocol";
import { Refusal } from "../../gateway/socket";
import { Dialog } from "../../ui/Dialog";
import { Option } from "../../ui/fields";
import { Problem, Waiting } from "../../ui/Notice";
import { ChatHost } from "../../ui/OnHost";

export type Step = "Commit" | "Merge" | "Push";

export interface StepProps {
  chat: Chat;
  /** The top of its repository. */
  root: string;
  goTo: (step: Step) => void;
  close: () => void;
}

export const refused = (error: unknown, reason: string) =>
  error instanceof Refusal && error.reason === reason ? error : undefined;

/** Slow hooks outlast a call, and the same call then waits on. */
export async function seeThrough<A>(ask: () => Promise<A>): Promise<A> {
  for (;;) {
    try {
      return await ask();
    } catch (error) {
      if (!refused(error, "STILL_RUNNING")) throw error;
    }
  }
}

interface FrameProps<P> extends StepProps {
  title: string;
  /** It is asked once, so that the step acts on exactly what was shown. */
  preview: () => Promise<P>;
  children: (preview: P) => ComponentChildren;
}

export function StepDialog<P>({ title, chat, close, preview, children }: FrameProps<P>) {
  const [answer, setAnswer] = useState<P>();
  const [problem, setProblem] = useState<string>();
  useEffect(() => void preview().then(setAnswer, (error: Error) => setProblem(error.message)), []);
  return (
    <Dialog title={title} onClose={close}>
      <ChatHost chat={chat} />
      {answer ? (
        children(answer)
      ) : (
        <Outcome close={close}>
          {problem ? <Problem text={problem} /> : <Waiting text="Asking Git…" />}
        </Outcome>
      )}
    </Dialog>
  );
}

interface OutcomeProps {
  notices?: string[];
  /** A button for what may follow. */
  next?: ComponentChildren;
  close: () => void;
  children: ComponentChildren;
}

export function Outcome({ notices, next, close, children }: OutcomeProps) {
  return (
    <>
      {children}
      <Notices texts={notices} />
      <div class="buttons">
        <button ref={focus} onClick={close}>
          Close
        </button>
        {next}
      </div>
    </>
  );
}

const focus = (element: HTMLElement | null) => element?.focus();

export function Notices({ texts = [] }: { texts?: string[] }) {
  return (
    <>
      {texts.map((text) => (
        <p key={text} class="publish-notice">
          {text}
        </p>
      ))}
    </>
  );
}

/** The programs that will run, and the operator's agreement to those that have changed. */
export function usePrograms(previewed: Programs) {
  const [programs, setPrograms] = useState(previewed);
  const [seen, setSeen] = useState<string>();
  const [output, setOutput] = useState<string>();
  const { hooks, changed, digest } = programs;
  const run = <A,>(ask: (seenPrograms?: string) => Promise<A>) => {
    setOutput(undefined);
    return seeThrough(() => ask(seen)).catch((error: unknown) => {
      const newer = refused(error, "CONFIRMATION_REQUIRED")?.details.programs;
      if (newer) setPrograms(newer as Programs);
      const said = refused(error, "GIT_FAILED")?.details.output;
      if (!said) throw error;
      setOutput(String(said));
      throw new Error("Git, or one of your hooks, refused. Its words are above.");
    });
  };
  const view = (
    <>
      <p>
        {hooks.length
          ? `These hooks will run outside the sandbox, on the files as they are now: ${hooks.join(", ")}.`
          : "No hook will run."}
      </p>
      {digest && (
        <div class="publish-programs">
          <strong>A turn may have changed what Git would run</strong>
          {changed.map(({ name, text }, at) => (
            <details key={digest + at} open={changed.length <= 3}>
              <summary>
                <Revealed text={name} />
              </summary>
              <Text text={text} />
            </details>
          ))}
          <Option checked={seen === digest} onChange={(on) => setSeen(on ? digest : undefined)}>
            I have read these, and they may run outside the sandbox
          </Option>
        </div>
      )}
      {output && <Text text={output} />}
    </>
  );
  return { view, run, isAgreed: !digest || seen === digest };
}

function Text({ text }: { text: string }) {
  return (
    <pre class="publish-text" tabIndex={0}>
      <Revealed text={text} />
    </pre>
  );
}
