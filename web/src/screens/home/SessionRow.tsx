import { placeOf, samePlace } from "../../gateway/locator";
import type { Session } from "../../gateway/protocol";
import { listFilters, openPlace, placePath } from "../../state/route";
import { hostStates, keyOf } from "../../state/sessions";
import { chats, requests, terminalOf } from "../../state/shell";
import { Icon, type IconName } from "../../ui/Icon";
import { Menu } from "../../ui/Menu";
import { InHome } from "../../ui/OnHost";
import { moment, nameOf, shortAge, STATES } from "../../ui/words";
import { RowActions } from "./Actions";
import { chosen } from "./choosing";
import type { Line } from "./sections";

const ICONS: Partial<Record<Session["state"], IconName>> = {
  needsYou: "bell",
  running: "running",
  failed: "alert",
  stopped: "stop",
};

export const iconOf = ({ state, sessionKey }: Session): IconName =>
  ICONS[state] ?? (sessionKey ? "chat" : "terminal");

interface Props extends Line {
  choose: (asRange: boolean) => void;
}

export function SessionRow({ session, branch, choose }: Props) {
  const { state, unread, project, gitBranch, activeAt } = session;
  const [place, name] = [placeOf(session), nameOf(session)];
  const hosts = hostStates.value;
  const host = hosts.length > 1 ? hosts.find(({ hostId }) => hostId === session.hostId) : undefined;
  const chooseWithShift = (event: MouseEvent) => {
    if (!event.shiftKey) return;
    event.preventDefault();
    choose(true);
  };
  const classes = ["listed session", state, unread && "unread", branch];
  return (
    <div class={classes.filter(Boolean).join(" ")} data-session={keyOf(session)}>
      <label class="choice">
        <Icon name={iconOf(session)} />
        <input
          type="checkbox"
          aria-label={`Choose ${name}`}
          checked={chosen.value.has(keyOf(session))}
          onClick={({ shiftKey }) => choose(shiftKey)}
        />
      </label>
      <a
        class="row"
        href={placePath(place, listFilters())}
        aria-current={samePlace(place, openPlace.value) ? "page" : undefined}
        onClick={chooseWithShift}
      >
        <span class="line">
          <span class="title">
            <strong dir="auto" title={name}>
              {name}
            </strong>
            {session.pinned && <Icon name="pin" />}
            <span class="tags">
              {session.tags.map((tag) => (
                <bdi class="tag">{tag}</bdi>
              ))}
            </span>
          </span>
          <bdi class="project" title={session.cwd}>
            {project.label}
          </bdi>
          <time title={moment(activeAt)}>{shortAge(activeAt)}</time>
        </span>
        <span class="line second">
          <span class="said">
            <Said session={session} branch={branch} />
            {"hostId" in place && <InHome {...place} />}
          </span>
          {gitBranch && (
            <span class="git-branch" title={`On the Git branch ${gitBranch}`}>
              <Icon name="branch" /> <bdi>{gitBranch}</bdi>
            </span>
          )}
          {host && (
            <span class="machine" title={host.connected ? host.label : `${host.label} is offline`}>
              <Icon name="machine" /> <bdi>{host.label}</bdi>
              {!host.connected && " (offline)"}
            </span>
          )}
        </span>
      </a>
      <Menu label={`Actions for ${name}`}>
        <RowActions session={session} />
      </Menu>
    </div>
  );
}

/** Its state in words, and what it last said or now asks. */
function Said({ session, branch }: Line) {
  const { state, unread, pinned, background } = session;
  const text = askedBy(session) ?? session.lastReply;
  const chat = chats.value?.sessions.find(({ key }) => key === session.sessionKey);
  const needsWords = state === "failed" || state === "stopped" || !text;
  const marks = [unread && "Unread", pinned && "Pinned", branch === "under" && "Branch"];
  return (
    <>
      {state !== "unknown" && <span class={needsWords ? "state" : "unseen"}>{STATES[state]}</span>}
      <span class="unseen">{marks.filter(Boolean).join(", ")}</span>
      {branch === "apart" && <span class="state">Branch</span>}
      {chat?.widened && <span class="tag bad">Widened</span>}
      {!!background && <span class="state alive">{background} in background</span>}
      <span class="reply" dir="auto">
        {text}
      </span>
    </>
  );
}

function askedBy(session: Session): string | undefined {
  if (session.state !== "needsYou") return undefined;
  return requests.value?.find((asking) => {
    const { sessionKey = "" } = asking.request;
    return samePlace(placeOf(session), terminalOf(asking) ?? { sessionKey });
  })?.request.title;
}
