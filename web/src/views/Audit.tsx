import { call } from "../gateway/session";
import type { AuditEntry } from "../gateway/shapes";
import { address, chatPath } from "../state/route";
import { useAnswer } from "../ui/hooks";
import { Empty, Problem, Waiting } from "../ui/Notice";
import { AuditFilters, auditPath, auditQuery } from "./AuditFilters";
import { Heading } from "./Heading";
import { OnHost } from "./OnHost";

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
  const { answer, problem } = useAnswer(() => call("audit.list", { ...query, limit: PAGE }));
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
  const { action, detail, actor, atMs, hostId, threadId, sourceThreadId, sessionKey } = entry;
  return (
    <li>
      <p>
        <strong>{action}</strong> <bdi>{detail}</bdi> <Outcome outcome={entry.outcome} />
      </p>
      <div class="facts">
        <time>{TIME.format(atMs)}</time>
        <span title={actor}>
          By <bdi>{actor}</bdi>
        </span>
        {hostId && <OnHost hostId={hostId} />}
        {threadId && <a href={auditPath({ thread: threadId })}>Thread {threadId.slice(-8)}</a>}
        {sourceThreadId && (
          <a href={auditPath({ thread: sourceThreadId })}>Source {sourceThreadId.slice(-8)}</a>
        )}
        {sessionKey && <a href={chatPath(sessionKey)}>Open the chat</a>}
      </div>
    </li>
  );
}

function Outcome({ outcome }: { outcome: string }) {
  if (outcome === "ok") return <span class="tag good">Done</span>;
  if (outcome === "unknown") return <span class="tag urgent">Outcome unknown</span>;
  return <span class="tag bad">Refused: {outcome}</span>;
}
