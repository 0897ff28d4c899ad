import { signal } from "@preact/signals";
import { useEffect, useMemo } from "preact/hooks";
import type { Session } from "../../gateway/protocol";
import { recall, remember } from "../../gateway/storage";
import { justRead, opened } from "../../state/opened";
import { filter, setFilters } from "../../state/route";
import { Feed, hostStates, inbox, keyOf, markAllRead, tags, unread } from "../../state/sessions";
import { useStore } from "../../ui/hooks";
import { Empty, Problem, Waiting } from "../../ui/Notice";
import { Select } from "../../ui/Select";
import { Windowed, type Bookmark } from "../../ui/Windowed";
import { NewChatButton } from "../chats/NewChat";
import { Unheard } from "../inbox/Unheard";
import { Searchable } from "../search/Searchable";
import { MachineSelect, ProjectSelect } from "../sessions/Filters";
import { attempt } from "./commands";
import { chooseNone, toggle } from "./choosing";
import { ChosenBar } from "./ChosenBar";
import { isLoading, MachineNotes } from "./MachineNotes";
import { sectionsOf, type Grouping, type Section } from "./sections";
import { SessionRow } from "./SessionRow";

const MOST_PINNED = 500;
const ARCHIVED = "is:archived"; // Only a search reaches them.
const GROUPINGS = [
  ["project", "By project"],
  ["machine", "By machine"],
] as const;

const VIEWS: Record<string, [name: string, keeps: (session: Session) => boolean]> = {
  running: ["Running", ({ state }) => state === "running" || state === "needsYou"],
  unread: ["Unread", (session) => session.unread || keyOf(session) === reading()],
  pinned: ["Pinned", ({ pinned }) => pinned],
};

const grouping = signal<Grouping>(GROUPINGS.find(([id]) => id === recall("group"))?.[0] ?? "time");

/** Where the list was last left, so that a search or another screen does not lose the place. */
let left: { filters: string; depth: number; at: Bookmark } | undefined;

export function groupBy(chosen: Grouping) {
  grouping.value = chosen;
  remember("group", chosen);
}

const reading = () => justRead.value && keyOf(justRead.value);
const viewInAddress = () => Object.entries(VIEWS).find(([id]) => id === filter("view"))?.[1];

export function Home() {
  const filters = ["view", "project", "host", "tag"].map(filter).join();
  return (
    <section class="list" aria-label="Home">
      <Searchable choices={<Choices />}>
        <Rows key={filters} filters={filters} />
      </Searchable>
    </section>
  );
}

function Choices() {
  const tag = filter("tag");
  const show = (what: string) => {
    if (what === ARCHIVED) setFilters({ view: "", q: `${ARCHIVED} ` });
    else setFilters(what[0] === "#" ? { view: "", tag: what.slice(1) } : { view: what, tag: "" });
  };
  return (
    <>
      <Select
        label="Show"
        none="All"
        choices={[
          ...Object.entries(VIEWS).map(([id, [name]]) => [id, name] as const),
          [ARCHIVED, "Archived"],
          ...tags.value.map((each) => [`#${each}`, `#${each}`] as const),
        ]}
        value={tag ? `#${tag}` : filter("view")}
        choose={show}
      />
      <ProjectSelect />
      <MachineSelect />
      <Select
        label="Group"
        none="By time"
        choices={[...GROUPINGS]}
        value={grouping.value === "time" ? "" : grouping.value}
        choose={(id) => groupBy((id || "time") as Grouping)}
      />
    </>
  );
}

function Rows({ filters }: { filters: string }) {
  const resumed = left?.filters === filters ? left : undefined;
  const query = { project: filter("project"), hostId: filter("host"), tag: filter("tag") };
  const [, inView] = viewInAddress() ?? [];
  const rest = useStore(() => new Feed(query, undefined, resumed?.depth), []);
  const pinned = useStore(() => new Feed({ ...query, pinned: true }, MOST_PINNED), []);
  useEffect(() => chooseNone, []);

  const matches = (session: Session) =>
    (!query.project || session.project.id === query.project) &&
    (!query.hostId || session.hostId === query.hostId) &&
    (!query.tag || session.tags.includes(query.tag)) &&
    (!inView || inView(session));
  // Once it is read, an old session is in none of the feeds, though its row stays.
  const held = justRead.value && opened.value && [{ ...opened.value, unread: false }];
  const parts = [held ?? [], ...[rest, pinned, inbox].map((feed) => feed.sessions.value)];
  const sections = useMemo(() => {
    const latest = new Map(parts.flatMap((part) => part ?? []).map((each) => [keyOf(each), each]));
    return sectionsOf([...latest.values()].filter(matches), grouping.value, reading());
  }, [...parts.slice(1), opened.value, reading(), grouping.value, hostStates.value]);

  const problem = rest.problem.value ?? inbox.problem.value;
  if (parts.includes(undefined)) {
    return problem ? <Problem text={problem} /> : <Waiting text="Loading your sessions…" />;
  }
  const blocks = sections.flatMap((section) =>
    section.lines.map((line, at) => ({
      ...line,
      // A row that moves to another section is a new block, so that the view does not follow it.
      key: `${section.id} ${keyOf(line.session)}`,
      heads: at === 0 ? section : undefined,
    })),
  );
  const sessions = blocks.map(({ session }) => session);
  const hasMore = !inView && !!rest.cursor.value;
  return (
    <>
      <ChosenBar among={sessions} />
      <Problem text={problem} />
      <Windowed
        label="Session list"
        listName="Sessions"
        ofRows
        blocks={blocks}
        resumeAt={resumed?.at}
        onLeave={(at) => (left = at && { filters, depth: blocks.length, at })}
        before={
          <>
            <MachineNotes hostId={query.hostId} />
            <Unheard />
          </>
        }
        // In any other order, a further page would add rows above the reader.
        onNearEnd={hasMore && grouping.value === "time" ? () => void rest.more() : undefined}
        draw={({ session, branch, heads }) => (
          <>
            {heads && <SectionHead section={heads} />}
            <SessionRow
              session={session}
              branch={branch}
              choose={(asRange) => toggle(keyOf(session), asRange ? sessions.map(keyOf) : [])}
            />
          </>
        )}
        after={
          hasMore ? (
            <button class="quiet wide more" onClick={() => rest.more()}>
              Show older sessions
            </button>
          ) : (
            !blocks.length && <Nothing narrowed={!!inView || Object.values(query).some(Boolean)} />
          )
        }
      />
    </>
  );
}

function SectionHead({ section: { id, title, lines } }: { section: Section }) {
  const isNews = ["needsYou", "running", "unread"].includes(id);
  return (
    <div class={isNews ? `section-head ${id}` : "section-head"}>
      <h2 dir="auto">{title}</h2>
      {isNews && <span>{lines.length}</span>}
      {id === "unread" && unread.value.length > 0 && (
        <button class="quiet" onClick={() => attempt(markAllRead())}>
          Mark all as read
        </button>
      )}
    </div>
  );
}

function Nothing({ narrowed }: { narrowed: boolean }) {
  const hosts = hostStates.value;
  if (hosts.some(isLoading)) return null;
  const failed = hosts.find(({ connected, error }) => connected && error);
  if (failed && !narrowed) return <Problem text={`${failed.label}: ${failed.error!.message}`} />;
  return narrowed ? (
    <Empty title="Nothing here">
      No session matches these filters. <a href="/">Show all sessions</a>
    </Empty>
  ) : (
    <Empty title="No sessions yet">
      Run <code>codex</code> in a terminal, and its session appears here by itself. You can also{" "}
      <a href="/machines">add another machine</a>, or start a chat.
      <span class="options">
        <NewChatButton />
      </span>
    </Empty>
  );
}
