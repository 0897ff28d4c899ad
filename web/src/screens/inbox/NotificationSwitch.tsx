import { notifying, turnOff, turnOn } from "../../state/notifications";
import { Sentence } from "../../ui/Notice";

const ELSEWHERE = "set `notifications.urls` to be told through another service";
const WORDS = {
  on: "This browser notifies you while a tab of this page is open.",
  off: "This browser's notifications are off.",
  blocked: "This browser blocks notifications from this page. Allow them in its site settings.",
  insecure: `Browsers show no notifications on plain HTTP. Use HTTPS or localhost, or ${ELSEWHERE}.`,
  unsupported: `This browser cannot show this page's notifications. Instead, ${ELSEWHERE}.`,
};

export function NotificationSwitch() {
  const setting = notifying.value;
  return (
    <div class="notifying">
      <p>
        <Sentence text={WORDS[setting]} />
      </p>
      {(setting === "on" || setting === "off") && (
        <button onClick={setting === "on" ? turnOff : turnOn}>
          Turn {setting === "on" ? "off" : "on"} notifications
        </button>
      )}
    </div>
  );
}
