import { useEffect, useId, useState } from "preact/hooks";
import { closeFromOutside, useModal } from "./Dialog";
import { CommandLine, type Command } from "./Command";
import { Problem } from "./Notice";

interface Props {
  title: string;
  placeholder: string;
  typed: string;
  onType: (text: string) => void;
  /** What matches the typed text, best first. */
  commands: Command[];
  /** More may yet come. */
  looking?: boolean;
  problem?: string;
  close: () => void;
}

/** A dialog in which one types to narrow a list, and runs one of its lines. */
export function Picker(props: Props) {
  const { title, placeholder, typed, onType, commands, looking, problem, close } = props;
  const dialog = useModal();
  const id = useId();
  const [moved, setMoved] = useState(0);
  const at = Math.min(moved, commands.length - 1);
  useEffect(() => {
    document.getElementById(`${id}-${at}`)?.scrollIntoView({ block: "nearest" });
  }, [at, typed]);
  const choose = (command: Command) => {
    dialog.current!.close();
    close();
    command.run();
  };
  const onKey = (event: KeyboardEvent) => {
    if (!commands[at]) return;
    if (event.key === "Enter") choose(commands[at]);
    else if (event.key === "ArrowDown") setMoved((at + 1) % commands.length);
    else if (event.key === "ArrowUp") setMoved((at || commands.length) - 1);
    else return;
    event.preventDefault();
  };
  return (
    <dialog
      ref={dialog}
      class="picker"
      aria-label={title}
      onClose={close}
      onClick={closeFromOutside}
    >
      <input
        role="combobox"
        aria-label={title}
        aria-expanded={at >= 0}
        aria-controls={id}
        aria-activedescendant={at >= 0 ? `${id}-${at}` : undefined}
        placeholder={placeholder}
        autocapitalize="off"
        spellcheck={false}
        value={typed}
        onKeyDown={onKey}
        onInput={({ currentTarget }) => {
          setMoved(0);
          onType(currentTarget.value);
        }}
      />
      <div id={id} role="listbox" aria-label="Matches" hidden={at < 0}>
        {commands.map((command, place) => (
          <div
            id={`${id}-${place}`}
            class="command-line"
            role="option"
            aria-selected={place === at}
            onClick={() => choose(command)}
          >
            <CommandLine command={command} />
          </div>
        ))}
      </div>
      {at < 0 && !problem && <p role="status">{looking ? "Looking…" : "Nothing matches."}</p>}
      <Problem text={problem} />
    </dialog>
  );
}
