import type { Session } from "../../gateway/protocol";
import { opened } from "../../state/opened";
import type { Command } from "../../ui/Command";
import { archiving, commandsFor, editing } from "./commands";
import { Edit } from "./Edit";

/** A menu's lines to mark, pin, rename and tag the open session. */
export const SessionActions = () => (
  <Lines commands={opened.value ? commandsFor(opened.value) : []} />
);

export const RowActions = ({ session }: { session: Session }) => (
  <Lines commands={[...commandsFor(session), ...archiving(session)]} />
);

function Lines({ commands }: { commands: Command[] }) {
  return (
    <>
      {commands.map(({ name, key, run }) => (
        <button key={key} onClick={run}>
          {name} <kbd aria-hidden="true">{key}</kbd>
        </button>
      ))}
    </>
  );
}

/** It lives apart from the row, which may move or go while a name is being typed. */
export const EditDialog = () =>
  editing.value ? <Edit {...editing.value} close={() => (editing.value = undefined)} /> : null;
