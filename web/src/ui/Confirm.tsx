import type { ComponentChildren } from "preact";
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
