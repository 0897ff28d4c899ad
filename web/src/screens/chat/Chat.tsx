import type { Signal } from "@preact/signals";
import { Fragment } from "preact";
import { useRef } from "preact/hooks";
import { Prompt, Reply } from "../../content/Messages";
import { Picture } from "../../content/Picture";
import { Step } from "../../content/Step";
import { call } from "../../gateway/connection";
import type { Chat as ChatShape, Message } from "../../gateway/protocol";
import { requests } from "../../state/overview";
import { go, threadPath } from "../../state/route";
import { ConfirmButton } from "../../ui/Confirm";
import { Heading } from "../../ui/Heading";
import { useAction, useStore } from "../../ui/hooks";
import { Icon } from "../../ui/Icon";
import { Empty, Problem, Sentence, Waiting } from "../../ui/Notice";
import { Windowed } from "../../ui/Windowed";
import { RequestCard } from "../inbox/RequestCard";
import { useBranching } from "../transcript/Branching";
import { ChatControls } from "./ChatControls";
import { ChatFacts } from "./ChatFacts";
import { ChatNotice } from "./ChatNotice";
import { ChatSettings } from "./ChatSettings";
import { CommandNotes } from "./CommandNotes";
import { Composer } from "./composer/Composer";
import { Conversation, textOf, type Group } from "./conversation";
import { HandBack } from "./HandBack";
import { Queue } from "./Queue";

export function Chat({ sessionKey }: { sessionKey: string }) {
  const conversation = useStore(() => new Conversation(sessionKey), []);
  const scroller = useRef<Windowed<Group>>(null);
  const chat = conversation.chat.value;
  const groups = conversation.groups.value;
  const running = conversation.runId.value !== undefined;
  const waiting = requests.value?.filter(({ request }) => request.sessionKey === sessionKey) ?? [];
  const isMirror = (at: number) => groups?.[at]?.messages[0]?.peek().mirrored === true;
  const showEnd = () => scroller.current?.scrollToEnd();

  if (conversation.gone.value) return <Gone />;
  return (
    <section class="detail" aria-label="Chat">
      <Heading
        title={chat?.displayName ?? "Chat"}
        back="/chats"
        controls={
          chat && (
            <>
              <HandBack chat={chat} />
              <ChatSettings chat={chat} />
            </>
          )
        }
      >
        {chat && <ChatFacts chat={chat} />}
      </Heading>
      <Problem text={conversation.problem.value} />
      {!groups && !conversation.problem.value && <Waiting text="Loading the chat…" />}
      {groups && chat && (
        <>
          <Windowed
            ref={scroller}
            label="Conversation"
            fromEnd
            blocks={groups}
            onNearStart={() => void conversation.loadOlder()}
            before={
              conversation.hasOlder.value ? (
                <Waiting text="Loading older messages…" />
              ) : (
                <CommandNotes notes={conversation.notes} />
              )
            }
            draw={(group, at) => (
              <>
                {group.messages.map((message) => (
                  <Fragment key={message.peek().id}>
                    <Entry message={message} chatKey={chat.key} cwd={chat.cwd} />
                    <CommandNotes notes={conversation.notes} after={message.peek().id} />
                  </Fragment>
                ))}
                {chat.sourceThreadId && isMirror(at) && !isMirror(at + 1) && (
                  <BranchLine chat={chat} />
                )}
              </>
            )}
            after={
              <>
                {waiting.map((request) => (
                  <RequestCard key={request.id} request={request} chat={chat} />
                ))}
                {running && !waiting.length && !chat.unreachable && (
                  <Waiting text="Codex is working…" />
                )}
                {!running && !chat.unreachable && chat.sourceThreadId && (
                  <BranchOptions chat={chat} />
                )}
                {!running && !chat.unreachable && isUnusedSupervised(chat) && (
                  <Discard chat={chat} />
                )}
                <Queue chat={chat} />
              </>
            }
          />
          <ChatNotice chat={chat} />
          <Composer
            sessionKey={sessionKey}
            running={running}
            locked={chat.modelLocked}
            reachable={!chat.unreachable}
            notes={conversation.notes}
            onSent={showEnd}
          />
          {!chat.unreachable && (
            <ChatControls
              chat={chat}
              running={running}
              notes={conversation.notes}
              onSent={showEnd}
            />
          )}
        </>
      )}
    </section>
  );
}

function Gone() {
  return (
    <section class="detail" aria-label="Chat">
      <Heading title="Chat" back="/chats" />
      <Empty title="There is no such chat">
        It may have been deleted or discarded. See your <a href="/chats">chats</a>.
      </Empty>
    </section>
  );
}

const sourceOf = ({ hostId, sourceThreadId = "", sourceHomeId }: ChatShape) => ({
  hostId,
  threadId: sourceThreadId,
  sourceHomeId,
});

function BranchLine({ chat }: { chat: ChatShape }) {
  return (
    <p class="branch-line">
      <span>
        <Icon name="branch" /> The branch starts here. Above is a copy of{" "}
        <a href={threadPath(sourceOf(chat))}>the source</a>.
      </span>
    </p>
  );
}

function BranchOptions({ chat }: { chat: ChatShape }) {
  const action = useAction();
  const discard = async () => {
    const locator = sourceOf(chat);
    await call("sessions.catalog.discard", {
      ...locator,
      sessionKey: chat.key,
    });
    go(threadPath(locator), { replace: true });
  };
  const { open, question } = useBranching(sourceOf(chat));
  const again = () => open({ fresh: true, cwd: chat.cwd });
  return (
    <div class="options">
      {chat.newerThanBranch && (
        <button class="quiet" onClick={() => action.run(again)}>
          Make a fresh branch
        </button>
      )}
      {chat.state === "pending" && (
        <ConfirmButton
          quiet
          text="Discard this branch"
          title="Discard this branch?"
          verb="Discard"
          work={discard}
        >
          <p>
            <strong dir="auto">{chat.displayName}</strong> goes, with its settings. Its source stays
            as it is.
          </p>
        </ConfirmButton>
      )}
      <Problem text={action.error?.message} />
      {question}
    </div>
  );
}

const isUnusedSupervised = (chat: ChatShape) =>
  chat.modelLocked && !chat.sourceThreadId && chat.state === "pending";

function Discard({ chat: { key, displayName } }: { chat: ChatShape }) {
  const discard = async () => {
    await call("sessions.discard", { key });
    go("/chats", { replace: true });
  };
  return (
    <div class="options">
      <ConfirmButton
        quiet
        text="Discard this chat"
        title="Discard this chat?"
        verb="Discard"
        work={discard}
      >
        <p>
          <strong dir="auto">{displayName}</strong> goes, with its settings. The files in its folder
          stay.
        </p>
      </ConfirmButton>
    </div>
  );
}

const VOID = { unsent: "Not sent: the model never got this", undone: "Undone" };

function Entry({
  message,
  chatKey,
  cwd,
}: {
  message: Signal<Message>;
  chatKey: string;
  cwd: string;
}) {
  const { role, content, view, item, streaming, void: why } = message.value;
  const text = textOf(message.value);
  const image = async (imageId: string) => {
    const found = await call("chat.image", { sessionKey: chatKey, imageId });
    return `data:${found.mimeType};base64,${found.content}`;
  };
  return (
    <div class={why ? "entry void" : "entry"}>
      {why && role !== "tool" && <span class="tag urgent">{VOID[why]}</span>}
      {role === "user" && (
        <Prompt text={text}>
          {content.map(({ imageId }) => imageId && <Picture load={() => image(imageId)} />)}
        </Prompt>
      )}
      {role === "assistant" && <Reply text={text} streaming={streaming} />}
      {role === "tool" && (
        <Step view={view} raw={item} text={text} cwd={cwd} streaming={streaming} />
      )}
      {role === "system" && (
        <p class="remark">
          <Sentence text={text} />
        </p>
      )}
    </div>
  );
}
