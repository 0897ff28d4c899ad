import { useRef, useState } from "preact/hooks";
import { Marked } from "../../content/Marked";
import { locate, rowKey, sameThread, type Locator } from "../../gateway/locator";
import type { HomeStatus, Host, Row } from "../../gateway/protocol";
import { isIndexing, isRunning, isStarting, Listing, type Query } from "../../state/catalog";
import { address, go, listFilters, threadPath } from "../../state/route";
import { useStore } from "../../ui/hooks";
import { Icon } from "../../ui/Icon";
import { Empty, Problem, Sentence, Waiting } from "../../ui/Notice";
import { InHome } from "../../ui/OnHost";
import { Windowed } from "../../ui/Windowed";
import { age, folderName, moment, sourceOf, titleOf } from "../../ui/words";
import { Filters } from "./Filters";
import { RunningChats } from "./RunningChats";
import { Status } from "./Status";
import { TurnControls } from "./TurnControls";
import { WatchButton } from "./WatchButton";

const ROWS_PER_BLOCK = 10;

interface Block {
  key: string;
  host: Host;
  rows: Row[];
  first: boolean;
  last: boolean;
}

const filter = (name: string) => address.value.searchParams.get(name) || undefined;

function queryOf(view: string): Query | undefined {
  const [search, host, limitPerHost] = [filter("q"), filter("host"), 50];
  if (view === "running") return { running: true, limitPerHost };
  if (view === "find") return search?.trim() ? { query: search.trim(), limitPerHost } : undefined;
  return { search, cwd: filter("folder"), hostIds: host ? [host] : undefined, limitPerHost };
}

const UNASKED = { follow: () => () => {} };

export function Sessions({ open }: { open?: Locator }) {
  const view = ["running", "find"].find((name) => name === filter("view")) ?? "";
  const query = queryOf(view);
  const [attempt, setAttempt] = useState(0);
  const store = useStore(
    () => (query ? new Listing(query) : UNASKED),
    [JSON.stringify(query), attempt],
  );
  const listing = store instanceof Listing ? store : undefined;
  // The last answer stays in view until the next has come, so that typing does not flicker.
  const answered = useRef<Listing | undefined>(undefined);
  if (view) answered.current = undefined;
  else if (listing?.hosts.value || listing?.problem.value) answered.current = listing;
  const shown = answered.current ?? listing;

  return (
    <section class="list" aria-label="Sessions">
      <Filters
        view={view}
        search={filter("q")}
        host={filter("host")}
        cwd={filter("folder")}
        hosts={shown?.hosts.value ?? []}
        answered={shown === listing && !!shown?.hosts.value}
        again={() => setAttempt(attempt + 1)}
      />
      {shown ? (
        <Rows shown={shown} open={open} />
      ) : (
        <Empty title="Find what was said">
          Type a word or a phrase, and press Enter. Signs in it have no special meaning.
        </Empty>
      )}
    </section>
  );
}

function Rows({ shown, open }: { shown: Listing; open?: Locator }) {
  const { query: match, running } = shown.query;
  const hosts = shown.hosts.value;
  const lastHost = hosts?.at(-1);
  return (
    <>
      <Problem text={shown.problem.value} />
      {!hosts && !shown.problem.value && (
        <Waiting text={match ? "Searching…" : "Loading your threads…"} />
      )}
      {hosts && (
        <Windowed
          key={JSON.stringify(shown.query)}
          label="Threads"
          blocks={hosts.flatMap(blocksOf)}
          onNearEnd={() => lastHost && void shown.more(lastHost.hostId)}
          before={running && <RunningChats />}
          after={match && shown.pending.value && <Waiting text="Searching the other machines…" />}
          draw={(block) => (
            <>
              {block.first && <h2 dir="auto">{block.host.label}</h2>}
              {block.first &&
                block.host.homes?.map((home) => <HomeState key={home.id} home={home} />)}
              {block.rows.map((row) => (
                <RowLink
                  key={rowKey(row)}
                  row={row}
                  hostId={block.host.hostId}
                  open={open}
                  match={match}
                />
              ))}
              {block.last && <HostState host={block.host} listing={shown} />}
            </>
          )}
        />
      )}
    </>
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

interface RowProps {
  row: Row;
  hostId: string;
  open?: Locator;
  match?: string;
}

function RowLink({ row, hostId, open, match }: RowProps) {
  const locator = locate(hostId, row);
  const at = (row.recencyAt ?? 0) * 1000;
  return (
    <div class="listed">
      <a
        class="row"
        href={threadPath(locator, listFilters(match))}
        aria-current={sameThread(locator, open) ? "page" : undefined}
      >
        <strong dir="auto">{titleOf(row)}</strong>
        <time title={moment(at)}>{age(at)}</time>
        {match && (
          <span class="snippet" dir="auto">
            <Marked text={row.snippet ?? ""} match={match} />
          </span>
        )}
        <span class="facts">
          <InHome {...locator} />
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
          {/* What was found is not kept up to date, so it tells of no activity. */}
          {!match && <Status locator={locator} row={row} />}
          {!!(row.sessionKey || row.branches) && (
            <span class="tag">
              {row.newerThanBranch
                ? "Chat is behind"
                : (row.branches ?? 0) > 1
                  ? `Has ${row.branches} chats`
                  : "Has a chat"}
            </span>
          )}
        </span>
      </a>
      {!match && isRunning(row) && <WatchButton locator={locator} compact />}
      {!match && row.status === "active" && (
        <div class="turn-controls">
          <button onClick={() => go(threadPath(locator, listFilters()))}>Watch</button>
          <TurnControls locator={locator} row={row} />
        </div>
      )}
    </div>
  );
}

function HomeState({ home }: { home: HomeStatus }) {
  const { label, error } = home;
  if (isStarting(home))
    return <Waiting text={`The home “${label}” is starting. Its threads appear by themselves.`} />;
  return (
    <Problem text={error && `The threads of the home “${label}” are missing. ${error.message}`} />
  );
}

function HostState({ host, listing }: { host: Host; listing: Listing }) {
  if (isIndexing(host)) {
    return (
      <Waiting text="Indexing threads, about half a minute for 10,000. They appear by themselves." />
    );
  }
  if (!host.connected || host.error?.code === "CONTENT_SEARCH_DISABLED") {
    return (
      <p class="remark">
        <Sentence text={host.error?.message ?? ""} />
      </p>
    );
  }
  if (host.error) return <Problem text={host.error.message} />;
  if (host.nextCursor) {
    return (
      <button class="quiet wide" onClick={() => listing.more(host.hostId)}>
        Show more
      </button>
    );
  }
  if (host.sessions.length) return null;
  if (listing.query.running) return <p class="remark">No session is seen running.</p>;
  if (listing.query.query) return <p class="remark">No conversation here has that text.</p>;
  return listing.query.search || listing.query.cwd ? (
    <Empty title="Nothing matches">
      Search looks at titles only. Try fewer words, or all folders, or Find.
    </Empty>
  ) : (
    <Empty title="No threads yet">
      Run <code>codex</code> on this machine, and its threads appear here.
    </Empty>
  );
}
