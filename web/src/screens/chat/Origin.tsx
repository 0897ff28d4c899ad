// Where a chat comes from, and what can be done about that.

import { useState } from "preact/hooks";
import { otherAgent } from "../../gateway/catalogs";
import type { Chat } from "../../gateway/protocol";
import { threadPath } from "../../state/route";
import { useAction } from "../../ui/hooks";
import { Icon } from "../../ui/Icon";
import { Problem, Sentence } from "../../ui/Notice";
import { originPath } from "../branching/Moved";
import { useBranching } from "../branching/useBranching";
import { DeleteChat } from "./dialogs";
import { sourceOf, type Source } from "./source";

export function BranchLine({ chat, source }: { chat: Chat; source: Source }) {
  const { movedFrom } = chat;
  const agent = otherAgent(source.locator);
  const link = movedFrom ? (
    <a href={originPath(movedFrom)}>
      the original on <bdi>{movedFrom.hostLabel}</bdi>
    </a>
  ) : (
    <a href={threadPath(source.locator)}>the original session{agent && ` in ${agent}`}</a>
  );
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
          {movedFrom ? "Its earlier work" : "The original"} cannot be read, so its commands and
          diffs are not shown. <Sentence text={unread} />
        </p>
      )}
    </>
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

/** A way out of a chat that has not started. */
export function DeleteUnused({ chat }: { chat: Chat }) {
  const [asking, setAsking] = useState(false);
  return (
    <>
      <button class="quiet" onClick={() => setAsking(true)}>
        Delete this {chat.sourceThreadId || chat.parentKey ? "branch" : "chat"}
      </button>
      {asking && <DeleteChat chat={chat} close={() => setAsking(false)} />}
    </>
  );
}
