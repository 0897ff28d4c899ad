import { useEffect } from "preact/hooks";
import { denied, loginNotice, status } from "../gateway/connection";
import { Chat } from "../screens/chat/Chat";
import { ChatOutline } from "../screens/chat/ChatOutline";
import { Chats } from "../screens/chats/Chats";
import { NewChat } from "../screens/chats/NewChat";
import { Inbox } from "../screens/inbox/Inbox";
import { Sessions } from "../screens/sessions/Sessions";
import { TurnDialog } from "../screens/sessions/TurnControls";
import { Transcript } from "../screens/transcript/Transcript";
import { followNotifications } from "../state/notifications";
import { followShell, health, requests } from "../state/shell";
import { filter, go, segments, threadPath } from "../state/route";
import { ignoreStrayClicks } from "../ui/clicks";
import { lazy } from "../ui/lazy";
import { Empty, Sentence, Waiting } from "../ui/Notice";
import { Toast } from "../ui/Toast";
import { Keys } from "./Keys";
import { LoggedOut } from "./LoggedOut";
import { startPath, isOpen, SCREENS } from "./screens";
import { Sidebar } from "./Sidebar";

const Audit = lazy(async () => (await import("../screens/audit/Audit")).Audit);
const Devices = lazy(async () => (await import("../screens/devices/Devices")).Devices);
const Machines = lazy(async () => (await import("../screens/machines/Machines")).Machines);
const Usage = lazy(async () => (await import("../screens/usage/Usage")).Usage);

export function App() {
  const waiting = requests.value?.length;
  useEffect(() => void (document.title = `${waiting ? `(${waiting}) ` : ""}Pilothouse`), [waiting]);
  return status.value === "logged-out" ? <LoggedOut /> : <Shell />;
}

function Shell() {
  useEffect(followShell, []);
  useEffect(followNotifications, []);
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
  const [screen = "sessions", first, second] = segments();
  const closed = SCREENS.find((each) => each.path === screen && !isOpen(each));
  if (closed && screen === "sessions" && !first) return <GoToStart />;
  if (closed) {
    return (
      <Empty title="Not allowed">
        {closed.refusal} Go to <a href={startPath()}>what it can see</a>.
      </Empty>
    );
  }
  if (screen === "sessions") {
    const sourceHomeId = filter("home");
    const open = first && second ? { hostId: first, threadId: second, sourceHomeId } : undefined;
    return (
      <>
        <Sessions open={open} />
        {open ? (
          <Transcript key={threadPath(open)} session={open} />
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
  if (screen === "chats") {
    const Shown = denied("write") ? ChatOutline : Chat;
    return first ? <Shown key={first} sessionKey={first} /> : <Chats />;
  }
  if (screen === "machines") return <Machines />;
  if (screen === "devices") return <Devices />;
  if (screen === "audit") return <Audit />;
  if (screen === "usage") return <Usage />;
  if (screen === "needs-you") return <Inbox />;
  return (
    <Empty title="There is no such page">
      Go to <a href={startPath()}>the start</a>.
    </Empty>
  );
}

/** Every link that logs in leads to the sessions, which not every device may read. */
function GoToStart() {
  useEffect(() => go(startPath(), { replace: true }), []);
  return null;
}
