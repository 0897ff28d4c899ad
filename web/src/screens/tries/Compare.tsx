import { useState } from "preact/hooks";
import { Markdown } from "../../content/Markdown";
import { call } from "../../gateway/connection";
import type { Comparison, TriedWay } from "../../gateway/protocol";
import { chatPath } from "../../state/route";
import { chats, requests } from "../../state/shell";
import { ConfirmButton } from "../../ui/Confirm";
import { Heading } from "../../ui/Heading";
import { useStore } from "../../ui/hooks";
import { Problem, Sentence, Waiting } from "../../ui/Notice";
import { OnHost } from "../../ui/OnHost";
import { age, STATES } from "../../ui/words";
import { ChatChanges } from "../changes/ChatChanges";
import { RequestCard } from "../inbox/RequestCard";
import { rounded } from "../usage/tokens";
import { mayTryOn } from ".";
import { isAtWork, LiveComparison } from "./comparison";

const FINISH = "Finish clearing away";
const FATES = { kept: "Kept", archived: "Archived", deleted: "Deleted" };

export function Compare({ id }: { id: string }) {
  const live = useStore(() => new LiveComparison(id), []);
  const comparison = live.now.value;
  return (
    <section class="detail" aria-label="Comparison">
      <Heading
        title="Compare the ways"
        back="/tries"
        controls={comparison && <Clear comparison={comparison} />}
      >
        {comparison && (
          <>
            <OnHost hostId={comparison.hostId} />
            <time>{age(comparison.atMs)}</time>
          </>
        )}
      </Heading>
      <Problem text={live.problem.value} />
      {!comparison && !live.problem.value && <Waiting text="Loading the ways…" />}
      {comparison && <Ways comparison={comparison} />}
    </section>
  );
}

function Ways({ comparison }: { comparison: Comparison }) {
  const { prompt, kept, ways = [] } = comparison;
  const [shown, show] = useState(kept ?? 1);
  const [path, choose] = useState<string>(); // Each way that changed this file shows it.
  return (
    <div class="comparison">
      <p class="tried-prompt" dir="auto" tabIndex={0}>
        {prompt}
      </p>
      <div class="way-tabs" role="group" aria-label="The way that is shown">
        {ways.map((way) => (
          <button
            key={way.number}
            aria-pressed={way.number === shown}
            onClick={() => show(way.number)}
          >
            Way {way.number} <Standing way={way} />
          </button>
        ))}
      </div>
      <div class="ways">
        {ways.map((way) => (
          <Way
            key={way.number}
            {...{ comparison, way, path, choose }}
            isShown={way.number === shown}
          />
        ))}
      </div>
    </div>
  );
}

interface WayProps {
  comparison: Comparison;
  way: TriedWay;
  isShown: boolean;
  path?: string;
  choose: (path: string) => void;
}

function Way({ comparison, way, isShown, path, choose }: WayProps) {
  const { number, name, sessionKey, fate, model, effort, reply } = way;
  const { stage } = comparison;
  const chat = chats.value?.sessions.find(({ key }) => key === sessionKey);
  const waiting = requests.value?.filter(({ request }) => request.sessionKey === sessionKey);
  return (
    <section class={isShown ? "way shown" : "way"} aria-label={`Way ${number}`}>
      <header>
        <h2>{fate === "deleted" ? name : <a href={chatPath(sessionKey)}>{name}</a>}</h2>
        {(stage === "open" || (stage === "clearing" && fate === "kept")) && (
          <Keep
            comparison={comparison}
            number={number}
            text={stage === "open" ? `Keep way ${number}` : FINISH}
          />
        )}
      </header>
      <p class="way-facts">
        <Standing way={way} />
        <span>{rounded(way.tokens ?? 0)} tokens</span>
        <span>{duration(way.workedMs ?? 0)}</span>
        {model && <bdi>{[model, effort].filter(Boolean).join(", ")}</bdi>}
      </p>
      {waiting?.map((request) => (
        <RequestCard key={request.id} request={request} chat={chat} />
      ))}
      <Problem text={way.error ?? undefined} />
      {way.notices?.map((notice) => (
        <p key={notice} class="way-notice">
          <Sentence text={notice} />
        </p>
      ))}
      {fate === "kept" && (
        <p class="way-notice">
          <a href={chatPath(sessionKey)}>Open its chat</a> to go on, or to commit and merge.
        </p>
      )}
      {fate !== "deleted" && (
        <div class="way-reply" tabIndex={0}>
          {reply ? (
            <Markdown text={reply} />
          ) : (
            <p class="hint">{isAtWork(way) ? "No reply yet." : "It gave no reply."}</p>
          )}
        </div>
      )}
      {(!fate || fate === "kept") && (
        <div class="way-changes">
          <ChatChanges chatKey={sessionKey} path={path} choose={choose} />
        </div>
      )}
    </section>
  );
}

function Standing({ way: { fate, state = "unknown" } }: { way: TriedWay }) {
  return <span class={`way-state ${fate ?? state}`}>{fate ? FATES[fate] : STATES[state]}</span>;
}

function Clear({ comparison }: { comparison: Comparison }) {
  const { stage, kept } = comparison;
  const text = stage === "clearing" ? FINISH : "Keep none";
  return stage === "closed" || kept ? null : <Keep comparison={comparison} text={text} />;
}

interface KeepProps {
  comparison: Comparison;
  number?: number;
  text: string;
}

function Keep({ comparison: { id, hostId }, number, text }: KeepProps) {
  return mayTryOn(hostId) ? (
    <ConfirmButton
      text={text}
      title={number ? `Keep way ${number}?` : "Keep none of the ways?"}
      verb={number ? "Keep it, and clear the rest" : "Clear them all away"}
      work={() => call("tries.keep", { id, way: number ?? null })}
    >
      <p>
        {number ? "The other ways are" : "All ways are"} stopped, and their worktrees are removed.
        The repository keeps a snapshot of their work, and this page will say how to get it back.
      </p>
      <p>Their chats are deleted or, if Codex stores them, archived.</p>
    </ConfirmButton>
  ) : null;
}

function duration(ms: number) {
  const seconds = Math.round(ms / 1000);
  return seconds < 60 ? `${seconds}s` : `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
}
