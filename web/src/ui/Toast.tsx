import { signal } from "@preact/signals";
import { useAction } from "./hooks";
import { Icon } from "./Icon";
import { Problem } from "./Notice";

const UNDO_MS = 10 * 60 * 1000; // As long as the gateway allows it.

const toast = signal<{ text: string; undo: () => Promise<unknown> } | undefined>(undefined);
let expiry: number | undefined;

export function offerUndo(text: string, undo: () => Promise<unknown>) {
  toast.value = { text, undo };
  clearTimeout(expiry);
  expiry = setTimeout(dismiss, UNDO_MS);
}

const dismiss = () => (toast.value = undefined);

export function Toast() {
  const shown = toast.value;
  return (
    <div class="toasts" role="status">
      {shown && <Offer key={shown.text} {...shown} />}
    </div>
  );
}

function Offer({ text, undo }: { text: string; undo: () => Promise<unknown> }) {
  const action = useAction();
  return (
    <div class="toast">
      <span dir="auto">{text}</span>
      <button
        aria-keyshortcuts="z"
        aria-busy={action.busy}
        onClick={() => action.run(() => undo().then(dismiss))}
      >
        Undo
      </button>
      <button class="quiet" aria-label="Dismiss" onClick={dismiss}>
        <Icon name="close" />
      </button>
      <Problem text={action.error?.message} />
    </div>
  );
}
