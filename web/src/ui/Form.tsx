import type { ComponentChildren } from "preact";
import type { Action } from "./hooks";
import { Problem } from "./Notice";

interface Props {
  verb: string;
  action: Action;
  work: () => Promise<unknown>;
  close: () => void;
  incomplete?: boolean;
  children: ComponentChildren;
}

/** A dialog's fields, what went wrong with its action, and its two buttons. */
export function Form({ verb, action, work, close, incomplete, children }: Props) {
  const submit = (event: Event) => {
    event.preventDefault();
    action.run(work);
  };
  return (
    <form onSubmit={submit}>
      {children}
      <Problem text={action.error?.message} />
      <div class="buttons">
        <button type="button" onClick={close}>
          Cancel
        </button>
        <button class="primary" disabled={incomplete} aria-busy={action.busy}>
          {verb}
        </button>
      </div>
    </form>
  );
}
