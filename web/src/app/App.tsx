import type { Signal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import { denied, loginNotice, status } from "../gateway/connection";
import { NewChat } from "../screens/chats/NewChat";
import { EditDialog } from "../screens/home/Actions";
import { failure } from "../screens/home/commands";
import { Summary } from "../screens/home/Summary";
import { TurnDialog } from "../screens/sessions/TurnControls";
import { NewTries } from "../screens/tries";
import { followHomes } from "../state/hosts";
import { followNotifications, waitingCount } from "../state/notifications";
import { followOpened } from "../state/opened";
import { go, list, openPlace, placePath, segments } from "../state/route";
import { followSessions } from "../state/sessions";
import { followShell, health, requests } from "../state/shell";
import { ignoreStrayClicks } from "../ui/clicks";
import { focusMain } from "../ui/focus";
import { lazy } from "../ui/lazy";
import { Empty, Sentence, Waiting } from "../ui/Notice";
import { Toast } from "../ui/Toast";
import { showingPalette } from "./commands";
import { Keys } from "./Keys";
import { LoggedOut } from "./LoggedOut";
import { Palette } from "./Palette";
import { isOpen, SCREENS, startPath } from "./screens";
import { Sidebar } from "./Sidebar";

const Chat = lazy(async () => (await import("../screens/chat/Chat")).Chat);
const ChatOutline = lazy(async () => (await import("../screens/chat/ChatOutline")).ChatOutline);
const Transcript = lazy(async () => (await import("../screens/transcript/Transcript")).Transcript);

export function App() {
  const waiting = waitingCount.value;
  useEffect(() => void (document.title = `${waiting ? `(${waiting}) ` : ""}Pilothouse`), [waiting]);
  return status.value === "logged-out" ? <LoggedOut /> : <Shell />;
}

function Shell() {
  useEffect(followShell, []);
  useEffect(followSessions, []);
  useEffect(followOpened, []);
  useEffect(followHomes, []);
  useEffect(followNotifications, []);
  useEffect(ignoreStrayClicks, []);
  return (
    <div class="shell">
      <button class="skip" onClick={focusMain}>
        Skip the sidebar
      </button>
      <Banners />
      <Sidebar />
      <main class={openPlace.value && "has-open"}>
        {status.value === "connecting" ? <Waiting text="Connecting…" /> : <View />}
      </main>
      <Toast />
      <span class="spoken" role="status">
        {!!requests.value?.length && `Waiting for you: ${requests.value.length}`}
      </span>
      <NewChat />
      <NewTries />
      <TurnDialog />
      <EditDialog />
      {showingPalette.value && <Palette close={() => (showingPalette.value = false)} />}
      <Keys />
    </div>
  );
}

function Banners() {
  return (
    <div class="banners">
      {health.value.demo && (
        <p role="note">
          <Sentence text="Demo, with a scripted model. Continue a session, then try `!approve ls` or `!ask`." />
        </p>
      )}
      <Dismissable notice={loginNotice} />
      <Dismissable notice={failure} />
      {status.value === "offline" && (
        <p class="urgent" role="alert">
          The connection to the gateway is lost. Reconnecting… If this lasts, check that it runs.
        </p>
      )}
    </div>
  );
}

function Dismissable({ notice }: { notice: Signal<string> }) {
  return notice.value ? (
    <p role="alert">
      <Sentence text={notice.value} />{" "}
      <button class="quiet" onClick={() => (notice.value = "")}>
        Dismiss
      </button>
    </p>
  ) : null;
}

const screenAt = (path?: string) => SCREENS.find((screen) => screen.path === path);

function View() {
  const [name = ""] = segments();
  const screen = screenAt(name);
  if (!screen) {
    return (
      <Empty title="There is no such page">
        Go to <a href={startPath()}>the start</a>.
      </Empty>
    );
  }
  if (isOpen(screen)) return list.value ? <Panes listed={list.value} /> : <screen.View />;
  if (list.value && list.value !== "/chats" && !openPlace.value) return <GoToStart />;
  return (
    <Empty title="Not allowed">
      This device was invited without the right to {screen.right}. Go to{" "}
      <a href={startPath()}>what it can see</a>.
    </Empty>
  );
}

/** A list, and beside it the session that is open. */
function Panes({ listed }: { listed: string }) {
  const place = openPlace.value;
  const { View: List } = screenAt(denied("write") ? "chats" : listed.slice(1))!;
  const Talk = denied("write") ? ChatOutline : Chat;
  return (
    <>
      <List />
      {!place ? (
        <Summary />
      ) : "sessionKey" in place ? (
        <Talk key={place.sessionKey} sessionKey={place.sessionKey} />
      ) : (
        <Transcript key={placePath(place)} session={place} />
      )}
    </>
  );
}

/** Every link that logs in leads to Home, which not every device may read. */
function GoToStart() {
  useEffect(() => go(startPath(), { replace: true }), []);
  return null;
}
