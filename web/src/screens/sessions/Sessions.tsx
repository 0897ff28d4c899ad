import { AGENTS } from "../../gateway/catalogs";
import { locate, rowKey, samePlace } from "../../gateway/locator";
import type { Row } from "../../gateway/protocol";
import { isIndexing, isRunning, Listings, type Query, type Section } from "../../state/catalog";
import { catalogIds } from "../../state/hosts";
import { findProjects } from "../../state/projects";
import { filter, go, listFilters, openPlace, threadPath } from "../../state/route";
import { useAnswer, useStore } from "../../ui/hooks";
import { Icon } from "../../ui/Icon";
import { Empty, Problem, Sentence, Waiting } from "../../ui/Notice";
import { InFolder, InHome } from "../../ui/OnHost";
import { Windowed } from "../../ui/Windowed";
import { age, moment, sourceOf, titleOf } from "../../ui/words";
import { Searchable } from "../search/Searchable";
import { MachineSelect, ProjectSelect } from "./Filters";
import { HomeState } from "./HomeState";
import { Status } from "./Status";
import { TurnControls } from "./TurnControls";
import { WatchButton } from "./WatchButton";

const ROWS_PER_BLOCK = 10;

interface Block extends Section {
  key: string;
  rows: Row[];
  first: boolean;
  last: boolean;
}

export function Sessions() {
  useAnswer(findProjects); // For the filter, as these rows name no project.
  const host = filter("host");
  const query: Query = {
    project: filter("project"),
    cwd: filter("folder"),
    hostIds: host ? [host] : undefined,
    limitPerHost: 50,
  };
  return (
    <section class="list" aria-label="Sessions">
      <Searchable
        choices={
          <>
            <MachineSelect />
            <ProjectSelect />
          </>
        }
      >
        <Rows query={query} />
      </Searchable>
    </section>
  );
}

function Rows({ query }: { query: Query }) {
  const ids = catalogIds();
  const shown = useStore(() => new Listings(query, ids), [JSON.stringify([query, ids])]);
  const sections = shown.byHost?.flat();
  const last = sections?.at(-1);
  const problem = shown.each.map((listing) => listing.problem.value).find(Boolean);
  return (
    <>
      <Problem text={problem} />
      {!sections && !problem && <Waiting text="Loading your sessions…" />}
      {sections && (
        <Windowed
          key={JSON.stringify(query)}
          label="By machine"
          ofRows
          blocks={sections.flatMap(blocksOf)}
          onNearEnd={() => void last?.listing.more(last.host.hostId)}
          draw={(block) => (
            <>
              {block.first && <h2 dir="auto">{titleOfSection(block)}</h2>}
              {block.first &&
                block.host.homes?.map((home) => <HomeState key={home.id} home={home} />)}
              {block.rows.map((row) => (
                <RowLink key={rowKey(row)} row={row} hostId={block.host.hostId} />
              ))}
              {block.last && <HostState host={block.host} listing={block.listing} />}
            </>
          )}
        />
      )}
    </>
  );
}

const titleOfSection = ({ host, listing: { catalogId } }: Section) =>
  catalogId === "codex" ? host.label : `${host.label} · ${AGENTS[catalogId]}`;

function blocksOf({ host, listing }: Section): Block[] {
  const length = Math.max(1, Math.ceil(host.sessions.length / ROWS_PER_BLOCK));
  return Array.from({ length }, (_, at) => ({
    key: `${host.hostId} ${listing.catalogId} ${at}`,
    host,
    listing,
    rows: host.sessions.slice(at * ROWS_PER_BLOCK, (at + 1) * ROWS_PER_BLOCK),
    first: at === 0,
    last: at === length - 1,
  }));
}

interface RowProps {
  row: Row;
  hostId: string;
}

function RowLink({ row, hostId }: RowProps) {
  const locator = locate(hostId, row);
  const at = (row.recencyAt ?? 0) * 1000;
  return (
    <div class="listed">
      <a
        class="row"
        href={threadPath(locator, listFilters())}
        aria-current={samePlace(locator, openPlace.value) ? "page" : undefined}
      >
        <strong dir="auto">{titleOf(row)}</strong>
        <time title={moment(at)}>{age(at)}</time>
        <span class="facts">
          <InHome {...locator} />
          <InFolder cwd={row.cwd} />
          {row.gitBranch && (
            <span>
              <Icon name="branch" /> {row.gitBranch}
            </span>
          )}
          <span>{sourceOf(row)}</span>
          <Status locator={locator} row={row} ifKnown />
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

function HostState({ host, listing }: Section) {
  if (isIndexing(host)) {
    return (
      <Waiting text="Indexing sessions, about half a minute for 10,000. They appear by themselves." />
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
      <button class="quiet wide more" onClick={() => listing.more(host.hostId)}>
        Show more
      </button>
    );
  }
  if (host.sessions.length) return null;
  return listing.query.project || listing.query.cwd ? (
    <p class="remark">No session here is in that project.</p>
  ) : (
    <Empty title="No sessions yet">
      Run <code>{listing.catalogId}</code> on this machine, and its sessions appear here.
    </Empty>
  );
}
