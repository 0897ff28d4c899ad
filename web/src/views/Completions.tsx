import { useId, useLayoutEffect, useState } from "preact/hooks";
import { call } from "../gateway/session";
import type { SlashCommand } from "../gateway/shapes";
import { completions, type Completion } from "../state/commands";
import { useAnswer } from "../ui/hooks";
import { Sentence } from "../ui/Notice";

const WHEN_LOCKED = { always: "", query: "Only shows here", never: "Not in a locked chat" };

/** The focus stays in the text field, which gets `attributes` and offers its keys to `takes`. */
export function useCompletions(text: string, write: (text: string) => void) {
  const id = useId();
  const commands = useAnswer(() => call("commands.list")).answer?.commands ?? [];
  const [moved, setMoved] = useState<{ text: string; at: number; closed?: boolean }>();
  useLayoutEffect(() => setMoved(undefined), [text]);
  const here = moved?.text === text ? moved : undefined;
  const found = here?.closed ? [] : completions(commands, text);
  const options = found.length === 1 && found[0]!.text === text ? [] : found;
  // Enter must send what is whole as it stands, and guess nothing from a bare slash.
  const whole = /[ /]$/.test(text) || options.some((o) => o.text.trim() === text.toLowerCase());
  const active = here?.at ?? (whole ? -1 : 0);
  const open = options.length > 0;

  const takes = ({ key, shiftKey, ctrlKey, metaKey, isComposing }: KeyboardEvent) => {
    if (!open || shiftKey || ctrlKey || metaKey || isComposing) return false;
    const chosen = options[key === "Tab" ? Math.max(active, 0) : active];
    if (key === "ArrowDown") setMoved({ text, at: (active + 1) % options.length });
    else if (key === "ArrowUp") setMoved({ text, at: (active > 0 ? active : options.length) - 1 });
    else if (key === "Escape") setMoved({ text, at: -1, closed: true });
    else if (["Tab", "Enter"].includes(key) && chosen && chosen.text !== text) write(chosen.text);
    else return false;
    return true;
  };
  return {
    takes,
    list: { id, options, active, write },
    attributes: {
      "aria-autocomplete": "list" as const,
      "aria-controls": open ? id : undefined,
      "aria-activedescendant": options[active] && `${id}-${active}`,
    },
  };
}

interface Props {
  id: string;
  options: Completion[];
  active: number;
  locked: boolean;
  write: (text: string) => void;
}

export function Completions({ id, options, active, locked, write }: Props) {
  useLayoutEffect(() => {
    document.getElementById(`${id}-${active}`)?.scrollIntoView({ block: "nearest" });
  }, [active]);
  return options.length ? (
    <div class="completions" id={id} role="listbox" aria-label="Commands" tabIndex={0}>
      {options.map(({ text, label, command }, at) => (
        <div
          key={text}
          id={`${id}-${at}`}
          role="option"
          aria-selected={at === active}
          onMouseDown={(event) => event.preventDefault()} // A phone's keyboard stays up.
          onClick={() => write(text)}
        >
          <code>{label}</code> {command && <Help command={command} locked={locked} />}
        </div>
      ))}
    </div>
  ) : null;
}

function Help({ command, locked }: { command: SlashCommand; locked: boolean }) {
  const limit = locked && WHEN_LOCKED[command.whenLocked];
  return (
    <>
      <small>{command.arguments}</small> {limit && <span class="tag urgent">{limit}</span>}
      <p>
        <Sentence text={command.help} />
      </p>
    </>
  );
}
