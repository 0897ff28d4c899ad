import { useEffect, useRef, useState } from "preact/hooks";
import { placeOfHit } from "../../content/Marked";
import { Speaker } from "../../content/Messages";
import { AgentsInView, AgentTree } from "../../content/SubAgents";
import { AGENTS, catalogOf } from "../../gateway/catalogs";
import { sameThread, type Locator } from "../../gateway/locator";
import type { Row } from "../../gateway/protocol";
import { Agents } from "../../state/agents";
import { isRunning } from "../../state/catalog";
import { homeLabel, mayActOn } from "../../state/hosts";
import { requests, terminalOf } from "../../state/shell";
import { address, listPath, threadPath } from "../../state/route";
import { Fold } from "../../ui/Fold";
import { Heading } from "../../ui/Heading";
import { useStore } from "../../ui/hooks";
import { Empty, Problem, Sentence, Waiting } from "../../ui/Notice";
import { Windowed } from "../../ui/Windowed";
import { BranchThread } from "../branching/dialogs";
import { Moved } from "../branching/Moved";
import { openChanges } from "../changes/address";
import { SessionPanel } from "../changes/links";
import { RequestCard } from "../inbox/RequestCard";
import { hitKey, soughtInAddress } from "../search/hits";
import { MatchBar } from "../search/MatchBar";
import { isChat, searchInView } from "../search/search";
import { Branches } from "./Branches";
import { Items } from "./Items";
import { mayReply, Replies } from "./Replies";
import { SessionHeading } from "./SessionHeading";
import { Thread } from "./thread";
import { ThreadActions, UnlistedActions } from "./ThreadActions";

/** A session's thread or, while the match in view is a sub-agent's, the thread of that. */
export function Transcript({ session }: { session: Locator }) {
  const sought = soughtInAddress();
  const asked = { ...session, threadId: sought?.threadId ?? session.threadId };
  const thread = useStore(() => new Thread(asked, sought), [asked.threadId]);
  const agents = useStore(() => new Agents(asked), [asked.threadId]);
  useEffect(() => thread.seek(sought), [address.value]);
  const found = thread.found.value;
  const result = useResult(session);
  const row = thread.row.value;
  const chatKey = result && isChat(result) ? result.sessionKey : undefined;
  const locator = { ...asked, sourceHomeId: row?.sourceHomeId ?? asked.sourceHomeId };
  const speaker = AGENTS[catalogOf(locator)];
  const candidates = thread.candidates.value;
  const pages = thread.pages.value;
  const absence = thread.absence.value;
  const newer = thread.newer.value;
  const working = isRunning(row) && !newer;
  const [atTurn, setAtTurn] = useState<string>();
  const mayBranch = row?.canContinue && mayActOn(locator.hostId);
  const branches = (row?.branches ?? 0) + (row?.movedTo?.length ?? 0);
  const cards = (requests.value ?? [])
    .filter((request) => sameThread(locator, terminalOf(request)))
    .map((request) => <RequestCard key={request.id} request={request} />);
  if (candidates) return <ChooseHome locator={asked} homeIds={candidates} />;
  return (
    <AgentsInView.Provider value={agents}>
      <section class="detail" aria-label="Transcript">
        <SessionHeading
          {...{ locator, mayBranch, chatKey }}
          row={row ?? result}
          listed={!!row}
          machine={thread.label.value}
        />
        <div class="related">
          <Moved to={row?.movedTo} />
          {row && branches > 0 && (
            <Fold
              summary={`Branches (${branches})`}
              body={() => <Branches locator={locator} usualKey={row.sessionKey} />}
            />
          )}
          <AgentTree />
        </div>
        {sought && (
          <MatchBar
            session={session}
            sought={sought}
            missing={!!found?.hit.itemId && !found.item}
          />
        )}
        {absence && !pages ? (
          <Empty title="This session is not listed">
            <Sentence text={absence} />
          </Empty>
        ) : (
          <Problem text={thread.problem.value} />
        )}
        {!pages && !absence && !thread.problem.value && <Waiting text="Loading the transcript…" />}
        {pages && (
          <Windowed
            key={found && hitKey(found.hit)}
            label="Conversation"
            fromEnd={!newer}
            startAt={found && ((view) => placeOfHit(view, found.hit))}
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
                      ? `${speaker} waits for an answer in its terminal.`
                      : `${speaker} is working. Each step appears when it is stored.`
                  }
                />
              ) : (
                !pages[0]?.items.length && (
                  <Empty title="Nothing yet">This session has no messages.</Empty>
                )
              )
            }
            draw={(page) => (
              <Speaker.Provider value={speaker}>
                <Items
                  page={page}
                  reading={thread}
                  found={found?.item}
                  words={found?.hit.words}
                  cwd={row?.cwd}
                  goesOn={page === pages.at(-1) && (working || !!newer)}
                  onBranch={mayBranch ? setAtTurn : undefined}
                />
              </Speaker.Provider>
            )}
          />
        )}
        {row && mayReply(locator, row) && (
          <Replies locator={locator} row={row} lastTurnId={pages?.at(-1)?.items.at(-1)?.turnId} />
        )}
        {row && <ThreadActions locator={locator} row={row} />}
        {absence && pages && !chatKey && (
          <UnlistedActions why={absence} archived={thread.archived.value ? session : undefined} />
        )}
        {row && atTurn && (
          <BranchThread
            locator={locator}
            row={row}
            atTurn={atTurn}
            close={() => setAtTurn(undefined)}
          />
        )}
      </section>
      {row && openChanges() && <SessionPanel locator={locator} row={row} />}
    </AgentsInView.Provider>
  );
}

/** Only a search describes an archived thread, or a chat's own. Its row outlasts further typing. */
function useResult(session: Locator): Row | undefined {
  const kept = useRef<Row | undefined>(undefined);
  return (kept.current = searchInView.value?.rowOf(session) ?? kept.current);
}

function ChooseHome({ locator, homeIds }: { locator: Locator; homeIds: string[] }) {
  return (
    <section class="detail" aria-label="Transcript">
      <Heading title="Session" back={listPath()} />
      <Empty title="More than one Codex home has this session">
        Choose the one to read.
        <span class="options">
          {homeIds.map((sourceHomeId) => (
            <a href={threadPath({ ...locator, sourceHomeId }, address.value.search)} dir="auto">
              {homeLabel(locator.hostId, sourceHomeId) ?? sourceHomeId}
            </a>
          ))}
        </span>
      </Empty>
    </section>
  );
}
