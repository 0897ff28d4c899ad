import { call } from "../../gateway/connection";
import type { Locator } from "../../gateway/locator";
import { notifying } from "../../state/notifications";
import { watches } from "../../state/overview";
import { useAction } from "../../ui/hooks";
import { Icon } from "../../ui/Icon";
import { Problem } from "../../ui/Notice";
import { NotificationSwitch } from "../inbox/NotificationSwitch";

const LABEL = "Tell me when this finishes";

const isWatched = ({ hostId, threadId }: Locator) =>
  watches.value.some((watch) => watch.hostId === hostId && watch.threadId === threadId);

export function WatchButton({ locator, compact }: { locator: Locator; compact?: boolean }) {
  const action = useAction();
  const watched = isWatched(locator);
  const toggle = () => call("sessions.catalog.watch", { ...locator, watching: !watched });
  return (
    <>
      <button
        class={compact ? "watch quiet" : "watch"}
        title={compact ? LABEL : undefined}
        aria-label={LABEL}
        aria-pressed={watched}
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
  isWatched(locator) && notifying.value !== "on" ? <NotificationSwitch /> : null;
