import { useState } from "preact/hooks";
import { placeOfMatch } from "../../content/Marked";
import { AgentsInView, AgentTree } from "../../content/SubAgents";
import { sameThread, type Locator } from "../../gateway/locator";
import { Agents } from "../../state/agents";
import { isRunning } from "../../state/catalog";
import { homeLabel, mayActOn } from "../../state/hosts";
import { requests, terminalOf } from "../../state/overview";
import { listFilters, threadPath } from "../../state/route";
import { Fold } from "../../ui/Fold";
import { Heading } from "../../ui/Heading";
import { useStore } from "../../ui/hooks";
import { Icon } from "../../ui/Icon";
import { Empty, Problem, Sentence, Waiting } from "../../ui/Notice";
import { InHome } from "../../ui/OnHost";
import { Windowed } from "../../ui/Windowed";
import { shortPath, sourceOf, titleOf } from "../../ui/words";
import { BranchThread } from "../branching/dialogs";
import { RequestCard } from "../inbox/RequestCard";
import { Status } from "../sessions/Status";
import { Branches } from "./Branches";
import { Items } from "./Items";
import { mayReply, Replies } from "./Replies";
import { Thread } from "./thread";
import { ThreadActions } from "./ThreadActions";

export function Transcript({ locator: asked, match }: { locator: Locator; match?: string }) {
  const thread = useStore(() => new Thread(asked, match), []);
  const agents = useStore(() => new Agents(asked), []);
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
    <AgentsInView.Provider value={agents}>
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
        <div class="related">
          {!!row?.branches && (
            <Fold
              summary={`Branches (${row.branches})`}
              body={() => <Branches locator={locator} usualKey={row.sessionKey} />}
            />
          )}
          <AgentTree />
        </div>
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
              {thread.matchId.value ? "Opened at" : "No message was found with"} “<bdi>{match}</bdi>
              ”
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
                reading={thread}
                match={match}
                matchId={thread.matchId.value}
                cwd={row?.cwd}
                goesOn={page === pages.at(-1) && (working || !!newer)}
                onBranch={mayBranch ? setAtTurn : undefined}
              />
            )}
          />
        )}
        {row && mayReply(locator, row) && (
          <Replies locator={locator} row={row} lastTurnId={pages?.at(-1)?.items.at(-1)?.turnId} />
        )}
        {row && <ThreadActions locator={locator} row={row} />}
        {row && atTurn && (
          <BranchThread
            locator={locator}
            row={row}
            atTurn={atTurn}
            close={() => setAtTurn(undefined)}
          />
        )}
      </section>
    </AgentsInView.Provider>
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
