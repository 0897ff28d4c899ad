import { useState } from "preact/hooks";
import type { Disk, Rule, Stored } from "../../gateway/protocol";
import { chatPath, threadPath } from "../../state/route";
import { Empty } from "../../ui/Notice";
import { age, moment } from "../../ui/words";
import { archiveMany, preview, restoreMany } from "./batches";
import { amounts, nameOf, size, VERBS } from "./words";

const ROWS_AT_FIRST = 15; // On a phone, the totals come after them.

interface Props {
  disk: Disk;
  /** It answers an earlier rule. */
  stale: boolean;
  archived: boolean;
  rule: () => Rule;
}

const pathOf = ({ sessionKey, hostId, threadId = "", sourceHomeId }: Stored) =>
  sessionKey ? chatPath(sessionKey) : threadPath({ hostId, threadId, sourceHomeId });

/** The largest sessions that fit the rule. Some can be chosen by hand, or else the rule takes all. */
export function Largest({ disk: { sessions, fitting }, stale, archived, rule }: Props) {
  const [ticked, setTicked] = useState<string[]>([]);
  const [limit, setLimit] = useState(ROWS_AT_FIRST);
  const chosen = sessions.filter((each) => ticked.includes(pathOf(each)));
  const action = archived ? "restore" : "archive";
  const act = async () => {
    if (!chosen.length) await preview({ action, rule: rule() });
    else if (await (archived ? restoreMany : archiveMany)(chosen)) setTicked([]);
  };
  const tick = (path: string, on: boolean) =>
    setTicked(on ? [...ticked, path] : ticked.filter((each) => each !== path));
  return (
    <section class="largest" aria-label="Largest sessions" aria-busy={stale}>
      <header>
        <h2>{amounts(fitting)}</h2>
        <button class="primary" disabled={stale || !sessions.length} onClick={act}>
          {VERBS[action].now} {chosen.length ? `${chosen.length} chosen` : "all"}…
        </button>
      </header>
      {!sessions.length && <Empty title="No session fits">Widen the choices above.</Empty>}
      <ul>
        {sessions.slice(0, limit).map((session) => {
          const [path, name, at] = [pathOf(session), nameOf(session), session.activeAt ?? 0];
          return (
            <li key={path}>
              <label>
                <input
                  type="checkbox"
                  aria-label={`Choose ${name}`}
                  checked={ticked.includes(path)}
                  onChange={({ currentTarget }) => tick(path, currentTarget.checked)}
                />
              </label>
              <a href={path}>
                <bdi>{name}</bdi>
                <span class="facts">
                  <bdi>{session.project?.label}</bdi>
                  <bdi>{session.hostLabel}</bdi>
                  <time title={moment(at)}>{age(at)}</time>
                  {session.sessionKey && <span class="tag">Chat</span>}
                  {session.pinned && <span class="tag">Pinned</span>}
                </span>
              </a>
              {size(session.bytes)}
            </li>
          );
        })}
      </ul>
      {sessions.length > limit && (
        <button class="quiet wide" onClick={() => setLimit(Infinity)}>
          Show more
        </button>
      )}
      {sessions.length <= limit && fitting.sessions > sessions.length && (
        <p class="remark">These are the {sessions.length} largest. “All” takes the rest too.</p>
      )}
    </section>
  );
}
