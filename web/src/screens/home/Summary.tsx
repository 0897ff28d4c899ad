// What stands beside a list while no session is open: how things are, and what can be answered.

import { denied } from "../../gateway/connection";
import type { Session } from "../../gateway/protocol";
import { inbox, unread } from "../../state/sessions";
import { requests } from "../../state/shell";
import { Icon } from "../../ui/Icon";
import { lazy } from "../../ui/lazy";
import { Empty } from "../../ui/Notice";
import { openNextUnread } from "./commands";

const Asking = lazy(async () => (await import("../inbox/Inbox")).Asking);

export function Summary() {
  return (
    <section class="detail unchosen" aria-label="Summary">
      {denied("write") ? (
        <Empty title="Choose a chat">Its state is shown here.</Empty>
      ) : (
        inbox.sessions.value && <Standing sessions={inbox.sessions.value} />
      )}
    </section>
  );
}

function Standing({ sessions }: { sessions: Session[] }) {
  const count = (state: Session["state"]) => sessions.filter((each) => each.state === state).length;
  const [waiting, running, failed] = [count("needsYou"), count("running"), count("failed")];
  const cards = requests.value ?? [];
  const headline = waiting
    ? `${waiting} ${waiting === 1 ? "session needs" : "sessions need"} you`
    : unread.value.length
      ? "Nothing waits for you"
      : "You are all caught up";
  return (
    <div class="scroller">
      <div class={cards.length ? "scrolled summary" : "scrolled summary alone"}>
        <header>
          {!waiting && <Icon name="checks" />}
          <h1>{headline}</h1>
          <p class="facts">
            <span>{running || "None"} running</span>
            <span>{unread.value.length || "None"} unread</span>
            {failed > 0 && <span class="status failed">{failed} failed</span>}
          </p>
          {unread.value.length > 0 && (
            <button onClick={openNextUnread}>
              Open the next unread <kbd aria-hidden="true">u</kbd>
            </button>
          )}
        </header>
        {cards.map((request) => (
          <Asking key={request.id} request={request} />
        ))}
      </div>
    </div>
  );
}
