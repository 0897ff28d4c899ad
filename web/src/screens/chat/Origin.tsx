// Where a chat comes from, and what can be done about that.

import { call } from "../../gateway/connection";
import type { Chat } from "../../gateway/protocol";
import { chatPath, go, threadPath } from "../../state/route";
import { ConfirmButton } from "../../ui/Confirm";
import { useAction, useAnswer } from "../../ui/hooks";
import { Icon } from "../../ui/Icon";
import { Problem, Sentence } from "../../ui/Notice";
import { useBranching } from "../branching/useBranching";
import { sourceOf, type Source } from "./source";

export function BranchLine({ chat, source }: { chat: Chat; source: Source }) {
  const link = <a href={threadPath(source.locator)}>the source</a>;
  const unread = !source.pages.value && source.problem.value;
  return (
    <>
      <p class="branch-line">
        <span>
          <Icon name="branch" /> The branch starts here.{" "}
          {source.pages.value ? (
            <>Above is the work that it has from {link}.</>
          ) : (
            <>Above is a copy of the messages of {link}.</>
          )}
          {chat.history === "messages" && " Its model has only those."}
        </span>
      </p>
      {unread && (
        <p class="remark">
          The source cannot be read, so its commands and diffs are not shown.{" "}
          <Sentence text={unread} />
        </p>
      )}
    </>
  );
}

export function ParentLink({ parentKey: key }: { parentKey: string }) {
  const { answer: parent, problem } = useAnswer(() => call("sessions.get", { key }));
  if (!parent && !problem) return null;
  return (
    <span>
      <Icon name="branch" /> Branched from{" "}
      {parent ? (
        <a href={chatPath(key)} dir="auto">
          {parent.displayName}
        </a>
      ) : (
        "a chat that is gone"
      )}
    </span>
  );
}

/** `stranded` says that its first turn found the source no longer as it was. */
export function FreshBranch({ chat, stranded }: { chat: Chat; stranded: boolean }) {
  const action = useAction();
  const { open, question } = useBranching(sourceOf(chat));
  // A worktree is one chat's own, so the fresh branch gets another.
  const place = chat.inWorktree ? { worktree: true } : { cwd: chat.cwd };
  return (
    <>
      {(chat.newerThanBranch || stranded) && (
        <button
          class="quiet"
          aria-busy={action.busy}
          onClick={() => action.run(() => open({ fresh: true, ...place }))}
        >
          Make a fresh branch
        </button>
      )}
      <Problem text={action.error?.message} />
      {question}
    </>
  );
}

/** For a supervised chat that has not started. */
export function Discard({ chat }: { chat: Chat }) {
  const { key, sourceThreadId, parentKey } = chat;
  const what = sourceThreadId || parentKey ? "branch" : "chat";
  const discard = async () => {
    if (sourceThreadId)
      await call("sessions.catalog.discard", { ...sourceOf(chat), sessionKey: key });
    else await call("sessions.discard", { key });
    const origin = sourceThreadId ? threadPath(sourceOf(chat)) : "/chats";
    go(parentKey ? chatPath(parentKey) : origin, { replace: true });
  };
  return (
    <ConfirmButton
      quiet
      text={`Discard this ${what}`}
      title={`Discard this ${what}?`}
      verb="Discard"
      work={discard}
    >
      <p>
        <strong dir="auto">{chat.displayName}</strong> goes, with its settings.{" "}
        {what === "branch" ? "Its source stays as it is." : "The files in its folder stay."}
      </p>
    </ConfirmButton>
  );
}
