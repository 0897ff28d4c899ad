// Keyboard shortcuts. A control names its own in `aria-keyshortcuts`, and has it while it is shown.
// Any other key may be that of a command.

import { useEffect } from "preact/hooks";
import { chosen } from "../screens/home/choosing";
import { Dialog } from "../ui/Dialog";
import { shown } from "../ui/focus";
import { moveAmongRows } from "../ui/roving";
import { commands, IS_MAC, MODIFIER, showingKeys, showingPalette } from "./commands";

const INPUT_METHOD_KEY_CODE = 229;
const KEYS = [
  [`${MODIFIER} K`, "Run a command, or go to a screen or a session"],
  ["/", "Search"],
  ["j k", "Next and previous row; the arrows do too"],
  ["← →", "Reach the buttons of a row"],
  ["Enter", "Open the row, or send the message"],
  ["u", "Open the next unread session"],
  ["x", "Choose the row, to act on many"],
  ["U p r t", "Mark as unread or read, pin, rename, tag"],
  ["e z", "Archive, and undo that"],
  ["c", "Continue the open session"],
  ["d [ ]", "Show or close its changes, previous and next file"],
  [". ,", "Next and previous match in the open result"],
  ["n m", "Start a new chat, write a message"],
  ["Shift Enter", "A new line in the message"],
  ["1 … 9", "The screens, in the sidebar's order"],
  ["Esc", "Leave a text field, close a dialog, or choose nothing"],
  ["?", "This list"],
];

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
  if (document.querySelector("dialog") || event.altKey) return;
  if (key === "Escape" && document.querySelector(".menu [popover] > *")) return;
  if (event.ctrlKey || event.metaKey) {
    // On a Mac, Control K deletes the rest of a line.
    if (key.toLowerCase() !== "k" || (IS_MAC && !event.metaKey)) return;
    showingPalette.value = true;
  } else if (target.matches("input:not([type=checkbox]), textarea, select")) {
    if (key !== "Escape") return;
    target.blur();
  } else if (key === "j" || key === "k") moveAmongRows(key === "j" ? 1 : -1);
  else if (!((!isAboutAnotherRow(key) && press(key)) || runCommand(key))) return;
  event.preventDefault();
}

/** The open session's Archive must not take the key from another row that has the focus. */
const isAboutAnotherRow = (key: string) =>
  key === "e" &&
  !chosen.peek().size &&
  !!document.activeElement?.closest("[data-session]:not(:has([aria-current]))");

function runCommand(key: string): boolean {
  const command = commands().find((each) => each.key === key);
  command?.run();
  return command !== undefined;
}

function press(key: string): boolean {
  const [control] = shown(`[aria-keyshortcuts="${CSS.escape(key)}"]`);
  if (control?.matches("input, textarea")) control.focus();
  else control?.click();
  return control !== undefined;
}
