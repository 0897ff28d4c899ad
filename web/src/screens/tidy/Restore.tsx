import { useState } from "preact/hooks";
import { call } from "../../gateway/connection";
import type { Locator } from "../../gateway/locator";
import { mayActOn } from "../../state/hosts";
import { rescueFocus } from "../../ui/focus";
import { useAction } from "../../ui/hooks";
import { Problem } from "../../ui/Notice";

interface Props {
  locator: Locator;
  /** The session's name, where the button stands among others. */
  name?: string;
}

/** It restores one archived session at once. What shows that session learns of it a little later. */
export function Restore({ locator, name }: Props) {
  const action = useAction();
  const [done, setDone] = useState(false);
  const restore = async () => {
    await call("sessions.catalog.unarchive", locator);
    setDone(true);
    rescueFocus();
  };
  if (!mayActOn(locator.hostId)) return null;
  return (
    <>
      <Problem text={action.error?.message} />
      <div class="buttons">
        <span role="status">{done && "Restored"}</span>
        {!done && (
          <button
            class={name ? undefined : "primary"}
            aria-label={name && `Restore ${name}`}
            aria-busy={action.busy}
            onClick={() => action.run(restore)}
          >
            Restore
          </button>
        )}
      </div>
    </>
  );
}
