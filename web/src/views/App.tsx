import { useEffect } from "preact/hooks";
import { denied, loginNotice, status } from "../gateway/session";
import { followNews } from "../state/notifications";
import { followOverview, health, requests } from "../state/overview";
import { homePath, isOpen, PLACES } from "../state/places";
import { address, go, segments } from "../state/route";
import { ignoreStrayClicks } from "../ui/clicks";
import { Keys } from "../ui/Keys";
import { Empty, Sentence, Waiting } from "../ui/Notice";
import { Toast } from "../ui/Toast";
import { Audit } from "./Audit";
import { Chat } from "./Chat";
import { ChatOutline } from "./ChatOutline";
import { Chats } from "./Chats";
import { Devices } from "./Devices";
import { Inbox } from "./Inbox";
import { LoggedOut } from "./LoggedOut";
import { Machines } from "./Machines";
import { NewChat } from "./NewChat";
import { Sessions } from "./Sessions";
import { Sidebar } from "./Sidebar";
import { Transcript } from "./Transcript";
import { TurnDialog } from "./TurnControls";

export function App() {
  const waiting = requests.value?.length;
  useEffect(() => void (document.title = `${waiting ? `(${waiting}) ` : ""}Pilothouse`), [waiting]);
  return status.value === "logged-out" ? <LoggedOut /> : <Shell />;
}

function Shell() {
  useEffect(followOverview, []);
  useEffect(followNews, []);
  useEffect(ignoreStrayClicks, []);
  return (
    <div class="shell">
      <Banners />
      <Sidebar />
      <main>{status.value === "connecting" ? <Waiting text="Connecting…" /> : <View />}</main>
      <Toast />
      <span class="spoken" role="status">
        {!!requests.value?.length && `Waiting for you: ${requests.value.length}`}
      </span>
      <NewChat />
      <TurnDialog />
      <Keys />
    </div>
  );
}

function Banners() {
  return (
    <div class="banners">
      {health.value.demo && (
        <p role="note">
          <Sentence text="Demo, with a scripted model. Continue a thread, then try `!approve ls` or `!ask`." />
        </p>
      )}
      {loginNotice.value && (
        <p role="alert">
          {loginNotice.value}{" "}
          <button class="quiet" onClick={() => (loginNotice.value = "")}>
            Dismiss
          </button>
        </p>
      )}
      {status.value === "offline" && (
        <p class="urgent" role="alert">
          The connection to the gateway is lost. Reconnecting… If this lasts, check that it runs.
        </p>
      )}
    </div>
  );
}

function View() {
  const [place = "sessions", first, second] = segments();
  const closed = PLACES.find((each) => each.path === place && !isOpen(each));
  if (closed && place === "sessions" && !first) return <GoHome />;
  if (closed) {
    return (
      <Empty title="Not allowed">
        {closed.refusal} Go to <a href={homePath()}>what it can see</a>.
      </Empty>
    );
  }
  if (place === "sessions") {
    const open = first && second ? { hostId: first, threadId: second } : undefined;
    const match = address.value.searchParams.get("match")?.trim() || undefined;
    return (
      <>
        <Sessions open={open} />
        {open ? (
          <Transcript key={`${first} ${second} ${match}`} locator={open} match={match} />
        ) : (
          <div class="detail unchosen">
            <Empty title="Choose a thread">
              Reading one changes nothing, and Codex is not disturbed.
            </Empty>
          </div>
        )}
      </>
    );
  }
  if (place === "chats") {
    const Shown = denied("write") ? ChatOutline : Chat;
    return first ? <Shown key={first} sessionKey={first} /> : <Chats />;
  }
  if (place === "machines") return <Machines />;
  if (place === "devices") return <Devices />;
  if (place === "audit") return <Audit />;
  if (place === "needs-you") return <Inbox />;
  return (
    <Empty title="There is no such page">
      Go to <a href={homePath()}>the start</a>.
    </Empty>
  );
}

/** Every link that logs in leads to the sessions, which not every device may read. */
function GoHome() {
  useEffect(() => go(homePath(), { replace: true }), []);
  return null;
}
