import { memo } from "preact/compat";
import { useState } from "preact/hooks";
import { Found, placeOfMatch } from "../../content/Marked";
import { Prompt, Reply } from "../../content/Messages";
import { Pictures } from "../../content/Picture";
import { Step } from "../../content/Step";
import { sameThread, type Locator } from "../../gateway/locator";
import type { Item } from "../../gateway/protocol";
import { isRunning } from "../../state/catalog";
import { homeLabel, mayActOn } from "../../state/hosts";
import { requests, terminalOf } from "../../state/overview";
import { listFilters, threadPath } from "../../state/route";
import { Heading } from "../../ui/Heading";
import { useAction, useStore } from "../../ui/hooks";
import { Icon } from "../../ui/Icon";
import { Empty, Problem, Sentence, Waiting } from "../../ui/Notice";
import { InHome } from "../../ui/OnHost";
import { Windowed } from "../../ui/Windowed";
import { shortPath, sourceOf, titleOf } from "../../ui/words";
import { RequestCard } from "../inbox/RequestCard";
import { Status } from "../sessions/Status";
import { ConfirmBranch } from "./Branching";
import type { Page } from "./pages";
import { Thread } from "./thread";
import { ThreadActions } from "./ThreadActions";

const ENDINGS: Record<string, string> = {
  failed: "This turn failed.",
  interrupted: "This turn was interrupted.",
  unfinished: "This turn has not finished.",
};

export function Transcript({ locator: asked, match }: { locator: Locator; match?: string }) {
  const thread = useStore(() => new Thread(asked, match), []);
  const row = thread.row.value;
  const locator = { ...asked, sourceHomeId: row?.sourceHomeId ?? asked.sourceHomeId };
  const candidates = thread.candidates.value;
  const pages = thread.pages.value;
  const absence = thread.absence.value;
  const newer = thread.newer.value;
  const working = isRunning(row) && !newer;
  const [atTurn, setAtTurn] = useState<string>();
  const mayBranch = row?.canContinue && mayActOn(locator.hostId);
  const cards = (requests.value ?? [])
    .filter((request) => sameThread(locator, terminalOf(request)))
    .map((request) => <RequestCard key={request.id} request={request} />);
  if (candidates) return <ChooseHome locator={asked} homeIds={candidates} match={match} />;
  return (
    <section class="detail" aria-label="Transcript">
      <Heading title={row ? titleOf(row) : "Thread"} back={`/sessions${listFilters()}`}>
        {row && (
          <>
            <span title={row.cwd}>
              <Icon name="folder" /> {shortPath(row.cwd)}
            </span>
            {row.gitBranch && (
              <span>
                <Icon name="branch" /> {row.gitBranch}
              </span>
            )}
            <span dir="auto">{thread.label.value}</span>
            <InHome {...locator} />
            <span>{sourceOf(row)}</span>
            <Status locator={locator} row={row} />
          </>
        )}
      </Heading>
      {absence ? (
        <Empty title="This thread is not listed">
          <Sentence text={absence} />
        </Empty>
      ) : (
        <Problem text={thread.problem.value} />
      )}
      {!pages && !absence && !thread.problem.value && <Waiting text="Loading the transcript…" />}
      {pages && match && (
        <p class="found-at">
          <span>
            {thread.matchId.value ? "Opened at" : "No message was found with"} “<bdi>{match}</bdi>”
          </span>
          <a href={threadPath(locator, listFilters())}>Go to the end</a>
        </p>
      )}
      {pages && (
        <Windowed
          label="Conversation"
          fromEnd={!newer}
          startAt={match ? (view) => placeOfMatch(view, match) : undefined}
          blocks={pages}
          onNearStart={() => void thread.loadOlder()}
          before={thread.older.value && <Waiting text="Loading older turns…" />}
          onNearEnd={newer ? () => thread.loadNewer() : undefined}
          after={
            newer ? (
              <Waiting text="Loading newer turns…" />
            ) : cards.length ? (
              cards
            ) : working ? (
              <Waiting
                text={
                  row?.activeFlags?.length && row.status === "notLoaded"
                    ? "Codex waits for an answer in its terminal."
                    : "Codex is working. Each step appears when it is stored."
                }
              />
            ) : (
              !pages[0]?.items.length && (
                <Empty title="Nothing yet">This thread has no messages.</Empty>
              )
            )
          }
          draw={(page) => (
            <Items
              page={page}
              thread={thread}
              cwd={row?.cwd}
              goesOn={page === pages.at(-1) && (working || !!newer)}
              onBranch={mayBranch ? setAtTurn : undefined}
            />
          )}
        />
      )}
      {row && <ThreadActions locator={locator} row={row} />}
      {row && atTurn && (
        <ConfirmBranch
          locator={locator}
          row={row}
          atTurn={atTurn}
          close={() => setAtTurn(undefined)}
        />
      )}
    </section>
  );
}

function ChooseHome(props: { locator: Locator; homeIds: string[]; match?: string }) {
  const { locator, homeIds, match } = props;
  return (
    <section class="detail" aria-label="Transcript">
      <Heading title="Thread" back={`/sessions${listFilters()}`} />
      <Empty title="More than one home has this thread">
        Choose the one to read.
        <span class="options">
          {homeIds.map((sourceHomeId) => (
            <a href={threadPath({ ...locator, sourceHomeId }, listFilters(match))} dir="auto">
              {homeLabel(locator.hostId, sourceHomeId) ?? sourceHomeId}
            </a>
          ))}
        </span>
      </Empty>
    </section>
  );
}

interface ItemsProps {
  page: Page;
  thread: Thread;
  cwd?: string;
  /** The page's last item is not the end of its turn. */
  goesOn: boolean;
  onBranch?: (turnId?: string) => void;
}

const Items = memo(({ page, thread, cwd, goesOn, onBranch }: ItemsProps) => (
  <>
    {page.items.map((item) => {
      const entry = <Entry item={item} cwd={cwd} loadWhole={() => thread.whole(item, page)} />;
      const ending = !(goesOn && item === page.items.at(-1)) && page.endings.get(item.id);
      return (
        <div class="entry" key={item.id}>
          {item.id === thread.matchId.value ? <Found match={thread.match!}>{entry}</Found> : entry}
          {ending && ENDINGS[ending] && <p class="remark">{ENDINGS[ending]}</p>}
          {ending && ending !== "unfinished" && onBranch && (
            <button class="quiet branch-here" onClick={() => onBranch(item.turnId)}>
              <Icon name="branch" /> Branch from here
            </button>
          )}
        </div>
      );
    })}
  </>
));

function Entry(props: { item: Item; cwd?: string; loadWhole: () => Promise<Item> }) {
  const [whole, setWhole] = useState<Item>();
  const action = useAction();
  const { view, raw, text = "", truncated } = whole ?? props.item;
  const wholeRaw = async () => (truncated ? (await props.loadWhole()).raw : raw);
  const onlyImagesClipped = view?.kind === "prompt" && !text.endsWith("clipped]");
  return (
    <>
      {view?.kind === "prompt" ? (
        <Prompt text={text}>
          <Pictures view={view} loadRaw={wholeRaw} />
        </Prompt>
      ) : view?.kind === "reply" ? (
        <Reply text={text} />
      ) : (
        <Step view={view} raw={raw} text={text} cwd={props.cwd} wholeRaw={wholeRaw} />
      )}
      {truncated && !onlyImagesClipped && (
        <button class="reveal" onClick={() => action.run(() => props.loadWhole().then(setWhole))}>
          Load the clipped part
        </button>
      )}
      <Problem text={action.error?.message} />
    </>
  );
}
