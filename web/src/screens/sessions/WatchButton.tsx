import { call } from "../../gateway/connection";
import { sameThread, type Locator } from "../../gateway/locator";
import { notifying } from "../../state/notifications";
import { watches } from "../../state/shell";
import { useAction } from "../../ui/hooks";
import { Icon } from "../../ui/Icon";
import { Problem } from "../../ui/Notice";
import { NotificationSwitch } from "../inbox/NotificationSwitch";

const LABEL = "Tell me when this finishes";

const watchOn = (locator: Locator) => watches.value.find((watch) => sameThread(watch, locator));

export function WatchButton({ locator, compact }: { locator: Locator; compact?: boolean }) {
  const action = useAction();
  const watch = watchOn(locator);
  const toggle = () => call("sessions.catalog.watch", { ...(watch ?? locator), watching: !watch });
  return (
    <>
      <button
        class={compact ? "watch quiet" : "watch"}
        title={compact ? LABEL : undefined}
        aria-label={LABEL}
        aria-pressed={!!watch}
        aria-busy={action.busy}
        onClick={() => action.run(toggle)}
      >
        <Icon name="bell" /> {!compact && LABEL}
      </button>
      <Problem text={action.error?.message} />
    </>
  );
}

/** A watch is no use to someone who believes that this browser will speak up, when it will not. */
export const WatchHint = ({ locator }: { locator: Locator }) =>
  watchOn(locator) && notifying.value !== "on" ? <NotificationSwitch /> : null;
