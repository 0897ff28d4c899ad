import { useRef } from "preact/hooks";
import { call } from "../../gateway/connection";
import { sameThread, type Locator } from "../../gateway/locator";
import { notifying } from "../../state/notifications";
import { watches } from "../../state/shell";
import { useAction } from "../../ui/hooks";
import { Icon } from "../../ui/Icon";
import { Problem } from "../../ui/Notice";
import { NotificationSwitch } from "../inbox/NotificationSwitch";

const LABEL = "Tell me when this finishes";
const SILENT = "Notifications are off on this device";

const watchOn = (locator: Locator) => watches.value.find((watch) => sameThread(watch, locator));

export function WatchButton({ locator, compact }: { locator: Locator; compact?: boolean }) {
  const action = useAction();
  const watch = watchOn(locator);
  const isSilent = notifying.value !== "on";
  const offer = useRef<HTMLDivElement>(null);
  const toggle = async () => {
    await call("sessions.catalog.watch", { ...(watch ?? locator), watching: !watch });
    offer.current?.togglePopover(!watch && isSilent);
  };
  return (
    <>
      <button
        class={compact ? "watch quiet" : "watch"}
        title={isSilent ? `${LABEL}. ${SILENT}.` : compact ? LABEL : undefined}
        aria-label={LABEL}
        aria-pressed={!!watch}
        aria-busy={action.busy}
        onClick={() => action.run(toggle)}
      >
        <span class={isSilent ? "bell silent" : "bell"}>
          <Icon name="bell" />
        </span>{" "}
        {!compact && LABEL}
      </button>
      {compact && (
        <div
          ref={offer}
          class="watch-offer"
          popover="auto"
          role="dialog"
          aria-label="Notifications"
        >
          {watch && (
            <>
              <p>
                You are watching this session. Its end waits for you under{" "}
                <strong>Needs you</strong>, unless a notification reaches you.
              </p>
              <NotificationSwitch />
            </>
          )}
        </div>
      )}
      <Problem text={action.error?.message} />
    </>
  );
}

/** A watch is no use to someone who believes that this browser will speak up, when it will not. */
export function WatchHint({ locator }: { locator: Locator }) {
  // Once it is there it stays, to say how turning them on went.
  const wasSilent = useRef(false);
  wasSilent.current = !!watchOn(locator) && (wasSilent.current || notifying.value !== "on");
  return wasSilent.current ? <NotificationSwitch /> : null;
}
