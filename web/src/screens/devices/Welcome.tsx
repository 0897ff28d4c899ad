import { Dialog } from "../../ui/Dialog";
import { NotificationSwitch } from "../inbox/NotificationSwitch";

export function Welcome({ close }: { close: () => void }) {
  return (
    <Dialog title="You are logged in" onClose={close}>
      <p>Be told when a session needs you, even while this page is closed.</p>
      <NotificationSwitch />
      <div class="buttons">
        <button onClick={close}>Done</button>
      </div>
    </Dialog>
  );
}
