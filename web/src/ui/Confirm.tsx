import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { Dialog } from "./Dialog";
import { useAction } from "./hooks";
import { Problem } from "./Notice";

interface Props {
  title: string;
  verb: string;
  work: () => Promise<unknown>;
  close: () => void;
  children: ComponentChildren;
}

interface ButtonProps extends Omit<Props, "close"> {
  text: string;
  /** The button's name, where its text does not tell it from its neighbours. */
  label?: string;
  quiet?: boolean;
}

/** A button that asks before it does its work. */
export function ConfirmButton({ text, label, quiet, ...question }: ButtonProps) {
  const [asking, setAsking] = useState(false);
  return (
    <>
      <button
        class={quiet ? "quiet" : undefined}
        aria-label={label}
        onClick={() => setAsking(true)}
      >
        {text}
      </button>
      {asking && <Confirm {...question} close={() => setAsking(false)} />}
    </>
  );
}

export function Confirm({ title, verb, work, close, children }: Props) {
  const action = useAction();
  return (
    <Dialog title={title} onClose={close}>
      {children}
      <Problem text={action.error?.message} />
      <div class="buttons">
        <button onClick={close}>Cancel</button>
        <button
          class="primary"
          aria-busy={action.busy}
          onClick={() => action.run(() => work().then(close))}
        >
          {verb}
        </button>
      </div>
    </Dialog>
  );
}
