import { useState } from "preact/hooks";
import { call, may } from "../../gateway/connection";
import { CopyButton } from "../../ui/CopyButton";
import { Dialog } from "../../ui/Dialog";
import { useAction } from "../../ui/hooks";
import { Problem } from "../../ui/Notice";
import { NotificationSwitch } from "../inbox/NotificationSwitch";
import "./devices.css";

export function Welcome({ close }: { close: () => void }) {
  // Only Apple's browsers have `standalone`, and on a Mac a tab can be pushed to.
  const mustInstall = "standalone" in navigator && !("PushManager" in window);
  return (
    <Dialog title="You are logged in" onClose={close}>
      <p>Be told when a session needs you, even while this page is closed.</p>
      <div class="welcome">{mustInstall ? <Install /> : <NotificationSwitch />}</div>
      <div class="buttons">
        <button onClick={close}>Done</button>
      </div>
    </Dialog>
  );
}

/** An app on the Home Screen does not share the browser's login, so it needs a link of its own. */
function Install() {
  const [link, setLink] = useState<string>();
  const action = useAction();
  const invite = () => call("device.invite").then((invitation) => setLink(invitation.link));
  return (
    <>
      <p>
        An iPhone or iPad notifies only from an app. Tap <strong>Share</strong>, then{" "}
        <strong>Add to Home Screen</strong>. Open the app, and paste a new link into it.
      </p>
      {!may("pairing") ? (
        <p>
          Get one with <code>pilothouse phone</code>.
        </p>
      ) : link ? (
        <div class="code">
          <pre class="command">{link}</pre>
          <CopyButton text={link} what="link" />
        </div>
      ) : (
        <div class="options">
          <button onClick={() => action.run(invite)}>Make a link for the app</button>
        </div>
      )}
      <Problem text={action.error?.message} />
    </>
  );
}
