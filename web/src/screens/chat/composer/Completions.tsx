import type { RefObject } from "preact";
import { useId, useLayoutEffect, useState } from "preact/hooks";
import { call } from "../../../gateway/connection";
import type { SlashCommand } from "../../../gateway/protocol";
import { useAnswer } from "../../../ui/hooks";
import { Sentence } from "../../../ui/Notice";
import { useCaret } from "./caret";
import { completions, type Completion } from "./commands";
import { inserted, tokenAt, useMentions } from "./mentions";

const WHEN_LOCKED = { always: "", query: "Only shows here", never: "Not for a chat in Codex" };

/** The focus stays in the text field, which gets `attributes` and offers its keys to `takes`. */
export function useCompletions(
  sessionKey: string,
  field: RefObject<HTMLTextAreaElement | null>,
  text: string,
  setText: (text: string) => void,
) {
  const id = useId();
  const commands = useAnswer(() => call("commands.list")).answer?.commands ?? [];
  const [caret, placeCaret] = useCaret(field, text);
  const token = tokenAt(text, caret);
  const mentions = useMentions(sessionKey, token);
  const [moved, setMoved] = useState<{ text: string; at: number; closed?: boolean }>();
  useLayoutEffect(() => setMoved(undefined), [text, token?.start]);
  const here = moved?.text === text ? moved : undefined;
  const offered = token
    ? mentions.map((mention) => inserted(text, token, mention))
    : completions(commands, text);
  const found = here?.closed ? [] : offered;
  const options = found.length === 1 && found[0]!.text === text ? [] : found;
  // Enter sends what may be meant as it stands, like `$i` or `@ada`. It completes only a command.
  const whole =
    token || /[ /]$/.test(text) || options.some((o) => o.text.trim() === text.toLowerCase());
  const active = here?.at ?? (whole ? -1 : 0);
  const open = options.length > 0;
  const name = token ? (token.typed[0] === "@" ? "Files" : "Skills") : "Commands";
  const write = (chosen: Completion) => {
    placeCaret(chosen.caret ?? chosen.text.length, chosen.text);
    setText(chosen.text);
  };

  const takes = ({ key, shiftKey, ctrlKey, metaKey }: KeyboardEvent) => {
    if (!open || shiftKey || ctrlKey || metaKey) return false;
    const chosen = options[key === "Tab" ? Math.max(active, 0) : active];
    if (key === "ArrowDown") setMoved({ text, at: (active + 1) % options.length });
    else if (key === "ArrowUp") setMoved({ text, at: (active > 0 ? active : options.length) - 1 });
    else if (key === "Escape") setMoved({ text, at: -1, closed: true });
    else if (["Tab", "Enter"].includes(key) && chosen && chosen.text !== text) write(chosen);
    else return false;
    return true;
  };
  return {
    takes,
    list: { id, name, options, active, write },
    attributes: {
      "aria-autocomplete": "list" as const,
      "aria-controls": open ? id : undefined,
      "aria-activedescendant": options[active] && `${id}-${active}`,
    },
  };
}

interface Props {
  id: string;
  name: string;
  options: Completion[];
  active: number;
  locked: boolean;
  write: (chosen: Completion) => void;
}

export function Completions({ id, name, options, active, locked, write }: Props) {
  useLayoutEffect(() => {
    document.getElementById(`${id}-${active}`)?.scrollIntoView({ block: "nearest" });
  }, [active]);
  return options.length ? (
    <div class="completions" id={id} role="listbox" aria-label={name} tabIndex={0}>
      {options.map((option, at) => (
        <div
          key={at}
          id={`${id}-${at}`}
          role="option"
          aria-selected={at === active}
          onMouseDown={(event) => event.preventDefault()} // A phone's keyboard stays up.
          onClick={() => write(option)}
        >
          <code>{option.label}</code>{" "}
          {option.command && <Help command={option.command} locked={locked} />}
          {option.detail && <p>{option.detail}</p>}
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
