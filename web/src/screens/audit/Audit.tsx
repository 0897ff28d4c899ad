import { Revealed } from "../../content/Revealed";
import { call } from "../../gateway/connection";
import type { AuditEntry } from "../../gateway/protocol";
import { hostLabel } from "../../state/hosts";
import { address, chatPath } from "../../state/route";
import { Heading } from "../../ui/Heading";
import { useAnswer } from "../../ui/hooks";
import { Empty, Problem, Waiting } from "../../ui/Notice";
import { AuditFilters, auditPath, auditQuery } from "./AuditFilters";

const PAGE = 50;
const TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export function Audit() {
  return (
    <section class="detail" aria-label="Audit">
      <Heading title="Audit" />
      <div class="scroller" key={address.value.searchParams.get("before")}>
        <div class="scrolled">
          <AuditFilters />
          <Entries key={address.value.search} />
        </div>
      </div>
    </section>
  );
}

function Entries() {
  const query = auditQuery();
  const { answer, problem } = useAnswer(
    () => call("audit.list", { ...query, limit: PAGE }),
    "plugin.approval.resolved",
    "question.resolved",
    "device.changed",
    "node.changed",
  );
  return (
    <>
      <Problem text={problem} />
      {!answer && !problem && <Waiting text="Loading the log…" />}
      {answer?.entries.length === 0 && (
        <Empty title="Nothing is recorded here">
          The log has branches, archives, approvals, steering, interrupts, handoffs and pairing.
        </Empty>
      )}
      <ol class="audit">
        {answer?.entries.map((entry) => (
          <Entry key={entry.id} entry={entry} />
        ))}
      </ol>
      <div class="options">
        {query.before && <a href={auditPath({})}>Newest</a>}
        {answer?.nextBefore && <a href={auditPath({ before: String(answer.nextBefore) })}>Older</a>}
      </div>
    </>
  );
}

function Entry({ entry }: { entry: AuditEntry }) {
  const { summary, actor, deviceId, atMs, hostId, title, subject, cwd, sessionKey } = entry;
  const thread = entry.sourceThreadId ?? entry.threadId;
  return (
    <li>
      <p>
        <strong dir="auto">{summary}</strong> <Outcome outcome={entry.outcome} />
      </p>
      {subject && (
        <pre class="command">
          <Revealed text={subject} />
        </pre>
      )}
      <div class="facts">
        <time>{TIME.format(atMs)}</time>
        <span>
          By <bdi>{actor}</bdi>
          {deviceId && ` (device ${deviceId})`}
        </span>
        {hostId && (
          <a href={auditPath({ host: hostId })}>
            On <bdi>{entry.hostLabel ?? hostLabel(hostId)}</bdi>
          </a>
        )}
        {title && (
          <span>
            In “
            {sessionKey ? (
              <a href={chatPath(sessionKey)} dir="auto">
                {title}
              </a>
            ) : (
              <bdi>{title}</bdi>
            )}
            ”
          </span>
        )}
        {cwd && (
          <span>
            Folder <Revealed text={cwd} />
          </span>
        )}
        {thread && <a href={auditPath({ thread })}>Session {thread.slice(-8)}</a>}
      </div>
    </li>
  );
}

function Outcome({ outcome }: { outcome: string }) {
  if (outcome === "ok") return <span class="tag good">Done</span>;
  if (outcome === "unknown") return <span class="tag urgent">Outcome unknown</span>;
  return <span class="tag bad">Refused: {outcome}</span>;
}
