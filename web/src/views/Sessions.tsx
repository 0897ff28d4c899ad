import { useRef } from "preact/hooks";
import type { Host, Locator, Row } from "../gateway/shapes";
import { isIndexing, Listing } from "../state/catalog";
import { address, threadPath } from "../state/route";
import { useStore } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { Empty, Problem, Waiting } from "../ui/Notice";
import { Windowed } from "../ui/Windowed";
import { age, folderName, moment, sourceOf, statusOf, titleOf } from "../ui/words";
import { Filters } from "./Filters";

const ROWS_PER_BLOCK = 10;

interface Block {
  key: string;
  host: Host;
  rows: Row[];
  first: boolean;
  last: boolean;
}

export function Sessions({ open }: { open?: Locator }) {
  const filter = (name: string) => address.value.searchParams.get(name) || undefined;
  const [search, host, cwd] = [filter("q"), filter("host"), filter("folder")];
  const listing = useStore(
    () => new Listing({ search, cwd, hostIds: host ? [host] : undefined, limitPerHost: 50 }),
    [search, host, cwd],
  );
  // The last answer stays in view until the next has come, so that typing does not flicker.
  const answered = useRef(listing);
  if (listing.hosts.value || listing.problem.value) answered.current = listing;
  const shown = answered.current;
  const hosts = shown.hosts.value;
  const lastHost = hosts?.at(-1);

  return (
    <section class="list" aria-label="Sessions">
      <Filters
        search={search}
        host={host}
        cwd={cwd}
        hosts={hosts ?? []}
        answered={shown === listing && !!hosts}
      />
      <Problem text={shown.problem.value} />
      {!hosts && !shown.problem.value && <Waiting text="Loading your threads…" />}
      {hosts && (
        <Windowed
          key={JSON.stringify(shown.query)}
          label="Threads"
          blocks={hosts.flatMap(blocksOf)}
          onNearEnd={() => lastHost && void shown.more(lastHost.hostId)}
          draw={(block) => (
            <>
              {block.first && <h2 dir="auto">{block.host.label}</h2>}
              {block.rows.map((row) => (
                <RowLink key={row.threadId} row={row} hostId={block.host.hostId} open={open} />
              ))}
              {block.last && <HostState host={block.host} listing={shown} />}
            </>
          )}
        />
      )}
    </section>
  );
}

function blocksOf(host: Host): Block[] {
  const length = Math.max(1, Math.ceil(host.sessions.length / ROWS_PER_BLOCK));
  return Array.from({ length }, (_, at) => ({
    key: `${host.hostId} ${at}`,
    host,
    rows: host.sessions.slice(at * ROWS_PER_BLOCK, (at + 1) * ROWS_PER_BLOCK),
    first: at === 0,
    last: at === length - 1,
  }));
}

function RowLink({ row, hostId, open }: { row: Row; hostId: string; open?: Locator }) {
  const at = (row.recencyAt ?? 0) * 1000;
  const isOpen = open?.hostId === hostId && open.threadId === row.threadId;
  return (
    <a
      class="row"
      href={threadPath({ hostId, threadId: row.threadId }) + address.value.search}
      aria-current={isOpen ? "page" : undefined}
    >
      <strong dir="auto">{titleOf(row)}</strong>
      <time title={moment(at)}>{age(at)}</time>
      <span class="facts">
        <span title={row.cwd}>
          <Icon name="folder" /> {folderName(row.cwd)}
        </span>
        {row.gitBranch && (
          <span>
            <Icon name="branch" /> {row.gitBranch}
          </span>
        )}
      </span>
      <span class="facts">
        <span>{sourceOf(row)}</span>
        <span
          class={`status ${row.status}`}
          title={row.status === "notLoaded" ? "Another Codex may be running it." : undefined}
        >
          {statusOf(row)}
        </span>
        {row.sessionKey && (
          <span class="tag">{row.newerThanBranch ? "Chat is behind" : "Has a chat"}</span>
        )}
      </span>
    </a>
  );
}

function HostState({ host, listing }: { host: Host; listing: Listing }) {
  if (isIndexing(host)) {
    return (
      <Waiting text="Indexing threads, about half a minute for 10,000. They appear by themselves." />
    );
  }
  if (!host.connected) return <p class="remark">{host.error?.message}</p>;
  if (host.error) return <Problem text={host.error.message} />;
  if (host.nextCursor) {
    return (
      <button class="quiet wide" onClick={() => listing.more(host.hostId)}>
        Show more
      </button>
    );
  }
  if (host.sessions.length) return null;
  return listing.query.search || listing.query.cwd ? (
    <Empty title="Nothing matches">
      Search looks at titles only. Try fewer words, or all folders.
    </Empty>
  ) : (
    <Empty title="No threads yet">
      Run <code>codex</code> on this machine, and its threads appear here.
    </Empty>
  );
}
