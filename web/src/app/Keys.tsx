// Keyboard shortcuts. A control names its own in `aria-keyshortcuts`, and has it while it is shown.

import { signal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import { Dialog } from "../ui/Dialog";
import { shown } from "../ui/focus";

const INPUT_METHOD_KEY_CODE = 229;
const KEYS = [
  ["/", "Search sessions or chats"],
  ["j  k", "Next and previous row; the arrows do too"],
  [".  ,", "Next and previous match in the open result"],
  ["Enter", "Open the row, or send the message"],
  ["Shift Enter", "A new line in the message"],
  ["c", "Continue the open thread"],
  ["e", "Archive the open thread"],
  ["z", "Undo the archive"],
  ["n", "Start a new chat"],
  ["m", "Write a message"],
  ["1 2 3 4 5 6 7", "Sessions, Chats, Needs you, Machines, Devices, Audit, Usage"],
  ["Esc", "Leave a text field, or close a dialog"],
  ["?", "This list"],
];

export const showingKeys = signal(false);

export function Keys() {
  useEffect(() => {
    addEventListener("keydown", leaveToInputMethod, { capture: true });
    addEventListener("keydown", onKey);
    return () => {
      removeEventListener("keydown", leaveToInputMethod, { capture: true });
      removeEventListener("keydown", onKey);
    };
  }, []);
  const close = () => (showingKeys.value = false);
  return showingKeys.value ? (
    <Dialog title="Keys" onClose={close}>
      <dl class="keys">
        {KEYS.map(([keys, meaning]) => (
          <div>
            <dt>
              {keys!.split(/ +/).map((key) => (
                <kbd>{key}</kbd>
              ))}
            </dt>
            <dd>{meaning}</dd>
          </div>
        ))}
      </dl>
      <div class="buttons">
        <button onClick={close}>Close</button>
      </div>
    </Dialog>
  ) : null;
}

/** No handler in the page hears a key that chooses or confirms a word, as in Japanese input. */
function leaveToInputMethod(event: KeyboardEvent) {
  // Safari ends the composition before its last key goes down, and marks that key only by its code.
  if (event.isComposing || event.keyCode === INPUT_METHOD_KEY_CODE) event.stopPropagation();
}

function onKey(event: KeyboardEvent) {
  const { key } = event;
  const target = event.target as HTMLElement;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (document.querySelector("dialog")) return;
  if (target.matches("input, textarea, select")) {
    if (key !== "Escape") return;
    target.blur();
  } else if (key === "j" || (key === "ArrowDown" && target.matches(".row"))) move(1);
  else if (key === "k" || (key === "ArrowUp" && target.matches(".row"))) move(-1);
  else if (key === "?") showingKeys.value = true;
  else if (!press(key)) return;
  event.preventDefault();
}

function press(key: string): boolean {
  const [control] = shown(`[aria-keyshortcuts="${CSS.escape(key)}"]`);
  if (control?.matches("input, textarea")) control.focus();
  else control?.click();
  return control !== undefined;
}

function move(step: number) {
  const rows = shown("main .row");
  const focused = rows.indexOf(document.activeElement as HTMLElement);
  const from = focused >= 0 ? focused : rows.findIndex((row) => row.ariaCurrent);
  rows[Math.max(from + step, 0)]?.focus();
}
