import { useState } from "preact/hooks";
import { denied } from "../../gateway/connection";
import { recall } from "../../gateway/storage";
import { notifying, sendTest, turnOff, turnOn } from "../../state/notifications";
import { push } from "../../state/push";
import { CopyButton } from "../../ui/CopyButton";
import { useAction } from "../../ui/hooks";
import { Problem, Sentence } from "../../ui/Notice";
import "./notifications.css";

const ELSEWHERE = "set `notifications.urls` to be told through another service";
const WORDS = {
  pushed: "Notifications are on, even while this page is closed.",
  on: "Notifications are on while a tab of this page is open.",
  off: "Notifications are off on this device.",
  blocked: "Notifications are blocked on this device. Allow them in its settings for this page.",
  insecure: `Browsers show no notifications on plain HTTP. Run \`pilothouse phone\` for HTTPS, or ${ELSEWHERE}.`,
  unsupported: `This browser cannot show this page's notifications. Instead, ${ELSEWHERE}.`,
};

/** Turns notifications on for this device, and sends it a test. */
export function NotificationSwitch() {
  const action = useAction();
  const [isSent, setSent] = useState(false);
  const setting = notifying.value;
  if (denied("write") && denied("approvals")) return null;
  if (setting === "uninstalled") return <InstallSteps />;
  const { endpoint, problem } = push.value;
  const isOn = setting === "on";
  const test = (prepare = async () => true) =>
    action.run(async () => {
      setSent(false);
      if (await prepare()) await sendTest().then(() => setSent(true));
    });
  const isSettingUp = isOn && action.busy && !endpoint && !problem;
  return (
    <div class="notifications">
      <p role="status">
        <Sentence
          text={
            isSettingUp ? "Setting up…" : WORDS[isOn && endpoint && !problem ? "pushed" : setting]
          }
        />
        {isOn && isSent && " A test was sent. If none shows, check Do Not Disturb."}
      </p>
      {(isOn || setting === "off") && (
        <div>
          {isOn && (
            <button aria-busy={action.busy} onClick={() => test()}>
              Send a test
            </button>
          )}
          <button onClick={isOn ? turnOff : () => test(turnOn)}>
            Turn {isOn ? "off" : "on"} notifications
          </button>
        </div>
      )}
      <Problem text={isOn ? (action.error?.message ?? problem) : undefined} />
    </div>
  );
}

/** The Home Screen's copy shares nothing with Safari, and the link that logged in here is spent. */
function InstallSteps() {
  return (
    <div class="notifications">
      <p>An iPhone or iPad notifies only for a page on its Home Screen.</p>
      <ol>
        <li>
          Copy this device's login, and keep it to yourself.{" "}
          <CopyButton what="the login" text={() => `${location.origin}/#token=${login()}`} />
        </li>
        <li>
          Press <strong>Share</strong>, then <strong>Add to Home Screen</strong>.
        </li>
        <li>Open Pilothouse from there, and paste the login.</li>
        <li>
          Under <strong>Needs you</strong>, press <strong>Turn on notifications</strong>.
        </li>
      </ol>
    </div>
  );
}

const login = () => encodeURIComponent(recall("token") ?? "");
