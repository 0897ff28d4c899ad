import { placeOf, samePlace } from "../../gateway/locator";
import type { Session } from "../../gateway/protocol";
import { listFilters, openPlace, placePath } from "../../state/route";
import { hostStates, keyOf } from "../../state/sessions";
import { Icon, type IconName } from "../../ui/Icon";
import { Menu } from "../../ui/Menu";
import { InHome } from "../../ui/OnHost";
import { moment, nameOf, shortAge, STATES } from "../../ui/words";
import { RowActions } from "./Actions";
import { chosen } from "./choosing";

const ICONS: Partial<Record<Session["state"], IconName>> = {
  needsYou: "bell",
  running: "running",
  failed: "alert",
  stopped: "stop",
};

export const iconOf = ({ state, sessionKey }: Session): IconName =>
  ICONS[state] ?? (sessionKey ? "chat" : "terminal");

interface Props {
  session: Session;
  isUnder: boolean;
  choose: (asRange: boolean) => void;
}

export function SessionRow({ session, isUnder, choose }: Props) {
  const { state, unread, project, gitBranch, lastReply, background, activeAt } = session;
  const [place, name] = [placeOf(session), nameOf(session)];
  const hosts = hostStates.value;
  const host = hosts.length > 1 ? hosts.find(({ hostId }) => hostId === session.hostId) : undefined;
  const chooseWithShift = (event: MouseEvent) => {
    if (!event.shiftKey) return;
    event.preventDefault();
    choose(true);
  };
  const classes = ["listed session", state, unread && "unread", isUnder && "under"];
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
            {state !== "unknown" && (
              <span class={state === "failed" || state === "stopped" ? "state" : "unseen"}>
                {STATES[state]}
              </span>
            )}
            <span class="unseen">
              {[unread && "Unread", session.pinned && "Pinned", isUnder && "Branch"]
                .filter(Boolean)
                .join(", ")}
            </span>
            {!!background && <span class="state alive">{background} in background</span>}
            <span class="reply" dir="auto">
              {lastReply}
            </span>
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
