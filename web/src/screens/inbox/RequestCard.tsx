import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Diff, Patch } from "../../content/Diff";
import { Revealed } from "../../content/Revealed";
import { call } from "../../gateway/connection";
import type {
  Approval,
  Chat,
  Question,
  QuestionField,
  ResolveApproval,
  ResolveQuestion,
} from "../../gateway/protocol";
import { Refusal } from "../../gateway/socket";
import { filter } from "../../state/route";
import { requestsMoved, terminalOf } from "../../state/shell";
import { rescueFocus } from "../../ui/focus";
import { useAction, type Action } from "../../ui/hooks";
import { Icon } from "../../ui/Icon";
import { Problem, Waiting } from "../../ui/Notice";
import { ChatHost, Named, OnHost } from "../../ui/OnHost";
import { KeptAnswer } from "../chat/composer/KeptAnswer";
import "./notifications.css";

type Decision = ResolveApproval["decision"];

const DECISIONS: [Decision, string][] = [
  ["deny", "Deny"],
  ["allow-always", "Always in this chat"],
  ["allow-once", "Allow once"],
];

const UNCONFIRMED =
  "The machine has not confirmed the answer, so it may not have arrived. " +
  "If this is still here when the machine is back, answer again.";

interface Props {
  request: Approval | Question;
  chat?: Chat;
  /** More facts, to follow the machine's name. */
  children?: ComponentChildren;
}

export function RequestCard({ request, chat, children }: Props) {
  useLayoutEffect(() => rescueFocus, []);
  const terminal = terminalOf(request);
  const card = useRef<HTMLElement>(null);
  const isSought = filter("request") === request.id; // A notification leads here.
  useEffect(() => {
    if (!isSought) return;
    card.current?.focus({ preventScroll: true });
    card.current?.scrollIntoView({ block: "nearest" });
  }, [isSought]);
  return (
    <article
      ref={card}
      class="card"
      aria-current={isSought || undefined}
      tabIndex={-1}
      aria-label={request.type === "approval" ? "Approval" : "Question"}
    >
      <p class="facts">
        {chat ? (
          <ChatHost chat={chat} />
        ) : request.hostLabel ? (
          <Named label={request.hostLabel} />
        ) : terminal ? (
          <OnHost hostId={terminal.hostId} />
        ) : (
          <span>Looking up its machine…</span>
        )}
        {children}
      </p>
      <h2>
        <Revealed text={request.request.title} />
      </h2>
      {request.type === "approval" ? (
        <ApprovalBody {...request} />
      ) : (
        <KeptAnswer id={request.id}>
          <QuestionForm {...request} />
        </KeptAnswer>
      )}
    </article>
  );
}

/** The approvals that this tab has answered without hearing that the answer arrived. */
export const awaitingConfirmation = new Set<string>();

/** What came of an answer, while its request still waits. */
function Delivery({ action, unconfirmed }: { action: Action; unconfirmed?: boolean }) {
  const { busy, error } = action;
  if (busy) return <Waiting text="Sending your answer…" />;
  const isLost = error ? error instanceof Refusal && error.mayHaveHappened : unconfirmed;
  return <Problem text={isLost ? UNCONFIRMED : error?.message} />;
}

function ApprovalBody({ id, request, unconfirmed }: Approval) {
  const action = useAction();
  const decide = (decision: Decision) =>
    action.run(async () => {
      awaitingConfirmation.add(id);
      await call("plugin.approval.resolve", { id, decision });
      awaitingConfirmation.delete(id);
    });
  return (
    <>
      {request.command && request.kind === "patch" && <Patch text={request.command} />}
      {request.command && request.kind !== "patch" && (
        <pre class="command">
          <Revealed text={request.command} />
        </pre>
      )}
      {request.cwd && (
        <p>
          <Icon name="folder" /> <Revealed text={request.cwd} />
        </p>
      )}
      {request.changes?.map((change) => (
        <Diff change={change} />
      ))}
      {request.notes?.map((note) => (
        <p>
          <Revealed text={note} />
        </p>
      ))}
      <div class="buttons">
        {DECISIONS.filter(([decision]) => request.allowedDecisions.includes(decision)).map(
          ([decision, label]) => (
            <button
              class={decision === "allow-once" ? "primary" : decision}
              disabled={requestsMoved.value}
              aria-busy={action.busy}
              onClick={() => decide(decision)}
            >
              {label}
            </button>
          ),
        )}
      </div>
      <Delivery action={action} unconfirmed={unconfirmed} />
    </>
  );
}

function QuestionForm({ id, request, unconfirmed }: Question) {
  const action = useAction();
  const resolve = (reply: Omit<ResolveQuestion, "id">) =>
    action.run(() => call("question.resolve", { id, ...reply }));
  const submit = (event: Event) => {
    event.preventDefault();
    const form = new FormData(event.currentTarget as HTMLFormElement);
    const answers = request.questions.map((field, at) => {
      const typed = form.get(`typed ${at}`);
      return [field.id, [...form.getAll(`chosen ${at}`), ...(typed ? [typed] : [])]];
    });
    resolve({ answers: Object.fromEntries(answers) });
  };
  return (
    <form onSubmit={submit} autocomplete="off">
      {request.questions.map((field, at) => (
        <Ask field={field} at={at} />
      ))}
      <div class="buttons">
        <button type="button" onClick={() => resolve({ decline: true })}>
          Decline
        </button>
        <button class="primary">Answer</button>
      </div>
      <Delivery action={action} unconfirmed={unconfirmed} />
    </form>
  );
}

function Ask({ field, at }: { field: QuestionField; at: number }) {
  const [own, setOwn] = useState(false);
  // A chosen option and an answer of one's own each replace the other.
  const replaceOther = ({ target, currentTarget }: Event) => {
    const typing = (target as HTMLInputElement).name === `typed ${at}`;
    for (const input of (currentTarget as Element).querySelectorAll("input")) {
      if (typing) input.checked = false;
      else if (input.name === `typed ${at}`) input.value = "";
    }
    setOwn(typing && (target as HTMLInputElement).value !== "");
  };
  const typed = {
    name: `typed ${at}`,
    "aria-label": field.options ? "Another answer" : field.question,
    placeholder: field.options ? "Or another answer" : undefined,
    required: !field.options && !field.optional,
  };
  return (
    <fieldset onInput={replaceOther}>
      <legend>{field.question}</legend>
      {field.options?.map(({ label, description }) => (
        <label class="option">
          {field.multiple ? (
            <input type="checkbox" name={`chosen ${at}`} value={label} />
          ) : (
            <input
              type="radio"
              required={!own && !field.optional}
              name={`chosen ${at}`}
              value={label}
            />
          )}
          <span>
            {label} <small>{description}</small>
          </span>
        </label>
      ))}
      {field.freeText &&
        (field.secret ? (
          <input type="password" autocomplete="off" {...typed} />
        ) : (
          <input {...typed} />
        ))}
    </fieldset>
  );
}
