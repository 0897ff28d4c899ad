import type { Session } from "../../gateway/protocol";
import { markUnread } from "../../state/opened";
import { keyOf } from "../../state/sessions";
import { Icon } from "../../ui/Icon";
import { archiveMany } from "../tidy";
import { attempt, canBeArchived } from "./commands";
import { chooseNone, chosen } from "./choosing";

/** What can be done with the chosen rows. One that has left the list is chosen no longer. */
export function ChosenBar({ among }: { among: Session[] }) {
  const sessions = among.filter((session) => chosen.value.has(keyOf(session)));
  if (!sessions.length) return null;
  const unread = !sessions.some((session) => session.unread);
  const markAll = async () => {
    chooseNone();
    for (const session of sessions)
      if (session.unread !== unread) await markUnread(session, unread);
  };
  return (
    <div class="chosen-bar" role="group" aria-label="Chosen sessions">
      <button
        class="quiet square"
        aria-label="Choose none"
        aria-keyshortcuts="Escape"
        onClick={chooseNone}
      >
        <Icon name="close" />
      </button>
      <span role="status">{sessions.length} chosen</span>
      {sessions.length < among.length && (
        <button class="quiet" onClick={() => (chosen.value = new Set(among.map(keyOf)))}>
          All {among.length}
        </button>
      )}
      <button aria-keyshortcuts="U" onClick={() => attempt(markAll())}>
        {unread ? "Mark unread" : "Mark read"}
      </button>
      {sessions.some(canBeArchived) && (
        <button
          aria-keyshortcuts="e"
          onClick={() => archiveMany(sessions).then((started) => started && chooseNone())}
        >
          Archive…
        </button>
      )}
    </div>
  );
}
