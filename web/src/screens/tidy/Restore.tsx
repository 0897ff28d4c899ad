import { call } from "../../gateway/connection";
import type { Locator } from "../../gateway/locator";
import { mayActOn } from "../../state/hosts";
import { useAction } from "../../ui/hooks";
import { Problem } from "../../ui/Notice";

interface Props {
  locator: Locator;
  /** The session's name, where the button stands among others. */
  name?: string;
}

/** It restores one archived session at once. Its machine then tells the lists of the change. */
export function Restore({ locator, name }: Props) {
  const action = useAction();
  if (!mayActOn(locator.hostId)) return null;
  return (
    <>
      <Problem text={action.error?.message} />
      <button
        class={name ? "restore" : "primary"}
        aria-label={name && `Restore ${name}`}
        aria-busy={action.busy}
        onClick={() => action.run(() => call("sessions.catalog.unarchive", locator))}
      >
        Restore
      </button>
    </>
  );
}
