import { useEffect, useState } from "preact/hooks";
import { call, denied, on } from "../../gateway/connection";
import type { Locator } from "../../gateway/locator";
import type { Approval, Question } from "../../gateway/protocol";
import { chats, requests, terminalOf } from "../../state/shell";
import { chatPath, threadPath } from "../../state/route";
import { Heading } from "../../ui/Heading";
import { useAnswer } from "../../ui/hooks";
import { Empty, Problem, Waiting } from "../../ui/Notice";
import { age, titleOf } from "../../ui/words";
import { AwaySwitches } from "./AwaySwitches";
import { NotificationSwitch } from "./NotificationSwitch";
import { awaitingConfirmation, RequestCard } from "./RequestCard";

export function Inbox() {
  const waiting = requests.value;
  return (
    <section class="detail" aria-label="Needs you">
      <Heading title="Needs you" />
      <div class="scroller">
        <div class="scrolled">
          {!waiting && <Waiting text="Loading…" />}
          {waiting?.length === 0 && (
            <Empty title="Nothing is waiting">
              When a chat wants an approval or has a question, you can answer it here.
            </Empty>
          )}
          {waiting?.map((request) => (
            <Asking key={request.id} request={request} />
          ))}
          <TooLate />
          <AwaySwitches />
          <NotificationSwitch />
        </div>
      </div>
    </section>
  );
}

/** Else a card that is withdrawn after it was answered would seem to have been obeyed. */
function TooLate() {
  const [isLate, setLate] = useState(false);
  useEffect(
    () =>
      on("plugin.approval.resolved", ({ id, decision }) => {
        const isMarked = requests.peek()?.some((each) => each.id === id && each.unconfirmed);
        setLate(decision === "withdrawn" && (awaitingConfirmation.delete(id) || !!isMarked));
      }),
    [],
  );
  const words =
    "A request was withdrawn before its machine confirmed your answer. " +
    "Look at that session: its terminal may be asking for itself.";
  return <Problem text={isLate ? words : undefined} />;
}

function Asking({ request }: { request: Approval | Question }) {
  const terminal = terminalOf(request);
  return terminal ? (
    <FromTerminal request={request} locator={terminal} />
  ) : (
    <FromChat request={request} />
  );
}

function FromTerminal({ request, locator }: { request: Approval | Question; locator: Locator }) {
  const row = useAnswer(() => call("sessions.catalog.get", locator)).answer;
  return (
    <RequestCard request={request}>
      {!denied("write") && (
        <a href={threadPath(locator)} dir="auto">
          {row ? titleOf(row) : "Open the thread"}
        </a>
      )}
      <time>{age(request.createdAtMs)}</time>
    </RequestCard>
  );
}

function FromChat({ request }: { request: Approval | Question }) {
  const key = request.request.sessionKey!;
  // A hidden chat, or an old one, is not among the recent ones.
  const found = useAnswer(() => call("sessions.get", { key }), "node.changed").answer;
  const chat = chats.value?.sessions.find((recent) => recent.key === key) ?? found;
  return (
    <RequestCard request={request} chat={chat}>
      {!denied("read") && (
        <a href={chatPath(key)} dir="auto">
          {chat?.displayName ?? "Open the chat"}
        </a>
      )}
      <time>{age(request.createdAtMs)}</time>
    </RequestCard>
  );
}
