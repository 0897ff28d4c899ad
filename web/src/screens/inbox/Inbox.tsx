import { useEffect, useState } from "preact/hooks";
import { call, denied, on, status } from "../../gateway/connection";
import type { Locator } from "../../gateway/locator";
import type { Approval, Question } from "../../gateway/protocol";
import { unheard } from "../../state/notifications";
import { chats, requests, terminalOf } from "../../state/shell";
import { chatPath, filter, threadPath } from "../../state/route";
import { Heading } from "../../ui/Heading";
import { useAnswer } from "../../ui/hooks";
import { Empty, Problem, Waiting } from "../../ui/Notice";
import { age, titleOf } from "../../ui/words";
import { AwaySwitches } from "./AwaySwitches";
import { NotificationSwitch } from "./NotificationSwitch";
import { awaitingConfirmation, RequestCard } from "./RequestCard";
import { Unheard } from "./Unheard";

export function Inbox() {
  const waiting = requests.value;
  return (
    <section class="detail" aria-label="Needs you">
      <Heading title="Needs you" />
      <div class="scroller">
        <div class="scrolled">
          {!waiting && <Waiting text="Loading…" />}
          <Settled />
          <Unheard />
          {waiting?.length === 0 && unheard.value.length === 0 && (
            <Empty title="Nothing is waiting">
              When a chat wants an approval or has a question, you can answer it here.
            </Empty>
          )}
          {waiting?.map((request) => (
            <Asking key={request.id} request={request} />
          ))}
          <TooLate />
          <AwaySwitches />
          <section class="part" aria-label="Notifications">
            <h2>Notifications</h2>
            <NotificationSwitch />
          </section>
        </div>
      </div>
    </section>
  );
}

/** Else a tap on an old notification would seem to lead to another request. */
function Settled() {
  const wanted = filter("request");
  const isGone =
    wanted && status.value === "online" && requests.value?.every(({ id }) => id !== wanted);
  return isGone ? <p role="status">The request that you were told of no longer waits.</p> : null;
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

export function Asking({ request }: { request: Approval | Question }) {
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
          {row ? titleOf(row) : "Open the session"}
        </a>
      )}
      <time>{age(request.createdAtMs)}</time>
    </RequestCard>
  );
}

function FromChat({ request }: { request: Approval | Question }) {
  const key = request.request.sessionKey!;
  // An archived chat, or an old one, is not among the recent ones.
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
