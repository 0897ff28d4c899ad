// All that a chat has said and done. A full branch has its source's work in place of the mirror.

import { Fragment, type ComponentChildren, type Ref } from "preact";
import type { Chat, Message } from "../../gateway/protocol";
import { useStore } from "../../ui/hooks";
import { Problem, Waiting } from "../../ui/Notice";
import { Windowed } from "../../ui/Windowed";
import { TurnLink, useFileCounts } from "../changes/links";
import { Items } from "../transcript/Items";
import type { Page } from "../transcript/pages";
import { CommandNotes } from "./CommandNotes";
import type { Conversation, Group } from "./conversation";
import { Entry } from "./Entry";
import { BranchLine } from "./Origin";
import { Source } from "./source";

export type Block = Group | { key: string; page?: Page };

const BRANCH_LINE = { key: "branch line" };

interface Props {
  chat: Chat;
  conversation: Conversation;
  scroller: Ref<Windowed<Block>>;
  onEdit?: (message: Message) => void;
  /** What follows the last message. */
  children: ComponentChildren;
}

export function History({ chat, conversation, scroller, onEdit, children }: Props) {
  const source = useStore(() => new Source(chat), [chat.history, chat.sourceTurnId]);
  const { notes, groups, hasOlder } = conversation;
  const mirror = groups.value?.filter(isMirror) ?? [];
  const own = groups.value?.filter((group) => !isMirror(group)) ?? [];
  const pages = mirror.length || !hasOlder.value ? source.pages.value : undefined;
  const earlier = pages?.map((page) => ({ key: `source ${page.key}`, page })) ?? mirror;
  const isBranch = chat.sourceThreadId && earlier.length > 0;
  const stuck = pages && source.problem.value;
  const finished = own
    .flatMap(({ messages }) => messages.map((message) => message.peek()))
    .filter(({ runId }) => runId && runId !== conversation.runId.value);
  const fileCounts = useFileCounts(
    chat.key,
    finished.findLast(({ role }) => role === "tool")?.runId,
  );
  const lastOfRun = new Map(finished.map(({ runId, id }) => [runId, id]));
  const changesAfter = ({ id, runId = "" }: Message) =>
    lastOfRun.get(runId) === id &&
    fileCounts.has(runId) && <TurnLink runId={runId} files={fileCounts.get(runId)!} />;

  const draw = (block: Block) =>
    "messages" in block ? (
      block.messages.map((message) => (
        <Fragment key={message.peek().id}>
          <Entry
            message={message}
            chatKey={chat.key}
            cwd={chat.cwd}
            alive={!!chat.background}
            onEdit={onEdit}
          />
          {changesAfter(message.peek())}
          <CommandNotes notes={notes} after={message.peek().id} />
        </Fragment>
      ))
    ) : block.page ? (
      <Items page={block.page} reading={source} cwd={chat.cwd} />
    ) : (
      <>
        {isBranch && <BranchLine chat={chat} source={source} />}
        <CommandNotes notes={notes} />
      </>
    );
  return (
    <Windowed<Block>
      ref={scroller}
      label="Conversation"
      fromEnd
      blocks={[...earlier, ...(earlier.length || !hasOlder.value ? [BRANCH_LINE] : []), ...own]}
      onNearStart={() => void (stuck || (pages ? source : conversation).loadOlder())}
      before={
        stuck ? (
          <Problem text={stuck} />
        ) : (
          (pages ? source.older.value : hasOlder.value) && (
            <Waiting text="Loading older messages…" />
          )
        )
      }
      draw={draw}
      after={children}
    />
  );
}

const isMirror = ({ messages }: Group) => messages[0]?.peek().mirrored === true;
