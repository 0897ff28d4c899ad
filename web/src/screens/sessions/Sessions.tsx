import { useEffect, useRef } from "preact/hooks";
import { locate, rowKey, sameThread, type Locator } from "../../gateway/locator";
import type { Host, Row } from "../../gateway/protocol";
import { isIndexing, isRunning, Listing, type Query } from "../../state/catalog";
import { filter, go, listFilters, threadPath } from "../../state/route";
import { useStore } from "../../ui/hooks";
import { Icon } from "../../ui/Icon";
import { Empty, Problem, Sentence, Waiting } from "../../ui/Notice";
import { InHome } from "../../ui/OnHost";
import { Windowed } from "../../ui/Windowed";
import { age, folderName, moment, sourceOf, titleOf } from "../../ui/words";
import { Results } from "../search/Results";
import { Search, searchInView } from "../search/search";
import { Filters, wholeQuery } from "./Filters";
import { HomeState } from "./HomeState";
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

function queryOf(view: string): Query | string {
  const [host, limitPerHost] = [filter("host"), 50];
  if (view) return { running: true, limitPerHost };
  if (filter("q")?.trim()) return wholeQuery().trim();
  return { cwd: filter("folder"), hostIds: host ? [host] : undefined, limitPerHost };
}

const hasAnswer = (store: Listing | Search) =>
  store instanceof Search ? store.hasAnswer : !!(store.hosts.value ?? store.problem.value);

export function Sessions({ open }: { open?: Locator }) {
  const view = filter("view") === "running" ? "running" : "";
  const query = queryOf(view);
  const store = useStore(
    () => (typeof query === "string" ? new Search(query) : new Listing(query)),
    [JSON.stringify(query)],
  );
  // The last answer stays in view until the next has come, so that typing does not flicker.
  const answered = useRef(store);
  if (hasAnswer(store) || view) answered.current = store;
  const shown = answered.current;
  const search = shown instanceof Search ? shown : undefined;
  useEffect(() => void (searchInView.value = search), [search]);

  return (
    <section class="list" aria-label="Sessions">
      <Filters
        view={view}
        rows={shown.hosts.value?.flatMap((host) => host.sessions) ?? []}
        answered={shown === store && hasAnswer(store) && !search?.mayYetFind}
      />
      {shown instanceof Search ? (
        <Results search={shown} open={open} />
      ) : (
        <Rows shown={shown} open={open} />
      )}
    </section>
  );
}

function Rows({ shown, open }: { shown: Listing; open?: Locator }) {
  const hosts = shown.hosts.value;
  const lastHost = hosts?.at(-1);
  return (
    <>
      <Problem text={shown.problem.value} />
      {!hosts && !shown.problem.value && <Waiting text="Loading your threads…" />}
      {hosts && (
        <Windowed
          key={JSON.stringify(shown.query)}
          label="Threads"
          blocks={hosts.flatMap(blocksOf)}
          onNearEnd={() => lastHost && void shown.more(lastHost.hostId)}
          before={shown.query.running && <RunningChats />}
          draw={(block) => (
            <>
              {block.first && <h2 dir="auto">{block.host.label}</h2>}
              {block.first &&
                block.host.homes?.map((home) => <HomeState key={home.id} home={home} />)}
              {block.rows.map((row) => (
                <RowLink key={rowKey(row)} row={row} hostId={block.host.hostId} open={open} />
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
}

function RowLink({ row, hostId, open }: RowProps) {
  const locator = locate(hostId, row);
  const at = (row.recencyAt ?? 0) * 1000;
  return (
    <div class="listed">
      <a
        class="row"
        href={threadPath(locator, listFilters())}
        aria-current={sameThread(locator, open) ? "page" : undefined}
      >
        <strong dir="auto">{titleOf(row)}</strong>
        <time title={moment(at)}>{age(at)}</time>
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
          <Status locator={locator} row={row} />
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
      {isRunning(row) && <WatchButton locator={locator} compact />}
      {row.status === "active" && (
        <div class="turn-controls">
          <button onClick={() => go(threadPath(locator, listFilters()))}>Watch</button>
          <TurnControls locator={locator} row={row} />
        </div>
      )}
    </div>
  );
}

function HostState({ host, listing }: { host: Host; listing: Listing }) {
  if (isIndexing(host)) {
    return (
      <Waiting text="Indexing threads, about half a minute for 10,000. They appear by themselves." />
    );
  }
  if (!host.connected) {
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
  return listing.query.cwd ? (
    <p class="remark">No thread here is in that folder.</p>
  ) : (
    <Empty title="No threads yet">
      Run <code>codex</code> on this machine, and its threads appear here.
    </Empty>
  );
}
