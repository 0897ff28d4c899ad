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
  const action = useAction();
  const shown = toast.value;
  return (
    <div role="status">
      {shown && (
        <div class="toast">
          <span dir="auto">{shown.text}</span>
          <button
            aria-keyshortcuts="z"
            onClick={() => action.run(() => shown.undo().then(dismiss))}
          >
            Undo
          </button>
          <button class="quiet" aria-label="Dismiss" onClick={dismiss}>
            <Icon name="close" />
          </button>
          <Problem text={action.error?.message} />
        </div>
      )}
    </div>
  );
}
