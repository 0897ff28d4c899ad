import { useRef, useState } from "preact/hooks";
import { AgentsInView, AgentTree } from "../../content/SubAgents";
import { AGENT_HOME } from "../../gateway/locator";
import type { Chat as ChatShape, Message } from "../../gateway/protocol";
import { Agents } from "../../state/agents";
import { mayActOn } from "../../state/hosts";
import { listPath } from "../../state/route";
import { requests } from "../../state/shell";
import { Heading } from "../../ui/Heading";
import { useStore } from "../../ui/hooks";
import { Empty, Problem, Waiting } from "../../ui/Notice";
import type { Windowed } from "../../ui/Windowed";
import { EditMessage } from "../branching/dialogs";
import { Moved } from "../branching/Moved";
import { openChanges } from "../changes/address";
import { ChangesLink, ChatPanel } from "../changes/links";
import { ChatName } from "../chats/ChatName";
import { RequestCard } from "../inbox/RequestCard";
import { Background } from "./Background";
import { ChatControls } from "./ChatControls";
import { ChatFacts } from "./ChatFacts";
import { ChatMenu } from "./ChatMenu";
import { Archived, ChatNotice } from "./ChatNotice";
import { Composer } from "./composer/Composer";
import { Conversation } from "./conversation";
import { ChangeFolder, DeleteChat } from "./dialogs";
import { History, type Block } from "./History";
import { DeleteUnused, FreshBranch } from "./Origin";
import { Queue } from "./Queue";

export function Chat({ sessionKey }: { sessionKey: string }) {
  const conversation = useStore(() => new Conversation(sessionKey), []);
  const chat = conversation.chat.value;
  const loaded = conversation.groups.value !== undefined;
  if (conversation.gone.value) return <Gone />;
  return (
    <>
      <section class="detail" aria-label="Chat">
        <Heading
          title={chat ? <ChatName chat={chat} /> : "Chat"}
          back={listPath()}
          controls={
            chat && (
              <>
                <ChangesLink name="Changes" />
                <ChatMenu chat={chat} />
              </>
            )
          }
        >
          {chat && <ChatFacts chat={chat} />}
        </Heading>
        <Problem text={conversation.problem.value} />
        {!loaded && !conversation.problem.value && <Waiting text="Loading the chat…" />}
        {loaded && chat && <Body chat={chat} conversation={conversation} />}
      </section>
      {chat && openChanges() && (
        <ChatPanel chat={chat} running={conversation.runId.value !== undefined} />
      )}
    </>
  );
}

function Body({ chat, conversation }: { chat: ChatShape; conversation: Conversation }) {
  const agents = useStore(() => new Agents(threadOf(chat)), [chat.threadId]);
  const scroller = useRef<Windowed<Block>>(null);
  const [editing, setEditing] = useState<Message>();
  const [moving, setMoving] = useState(false);
  const [deleting, setDeleting] = useState(false);
  const { notes, failure } = conversation;
  const running = conversation.runId.value !== undefined;
  const reachable = !chat.unreachable;
  const waiting = requests.value?.filter(({ request }) => request.sessionKey === chat.key) ?? [];
  const showEnd = () => scroller.current?.scrollToEnd();
  return (
    <AgentsInView.Provider value={agents}>
      <div class="related">
        <Moved from={chat.movedFrom} to={chat.movedTo} />
        <AgentTree />
      </div>
      <History
        chat={chat}
        conversation={conversation}
        scroller={scroller}
        onEdit={reachable && mayActOn(chat.hostId) ? setEditing : undefined}
      >
        {waiting.map((request) => (
          <RequestCard key={request.id} request={request} chat={chat} />
        ))}
        {running && !waiting.length && reachable && <Waiting text="Codex is working…" />}
        {!running && reachable && (
          <div class="options">
            {chat.sourceThreadId && !chat.movedFrom && (
              <FreshBranch chat={chat} stranded={failure.value === "FULL_HISTORY_UNAVAILABLE"} />
            )}
            {chat.modelLocked && chat.state === "pending" && <DeleteUnused chat={chat} />}
          </div>
        )}
        {!!chat.background && reachable && <Background chat={chat} />}
        <Queue chat={chat} />
      </History>
      {chat.hidden && <Archived chat={chat} />}
      <ChatNotice chat={chat} />
      <Composer
        sessionKey={chat.key}
        hostId={chat.hostId}
        cwd={chat.cwd}
        running={running}
        locked={chat.modelLocked}
        reachable={reachable}
        notes={notes}
        onSent={showEnd}
        onChangeFolder={() => setMoving(true)}
        onDelete={() => setDeleting(true)}
      />
      {reachable && <ChatControls chat={chat} running={running} notes={notes} onSent={showEnd} />}
      {editing && <EditMessage chat={chat} message={editing} close={() => setEditing(undefined)} />}
      {deleting && <DeleteChat chat={chat} close={() => setDeleting(false)} />}
      {moving && <ChangeFolder chat={chat} close={() => setMoving(false)} />}
    </AgentsInView.Provider>
  );
}

const threadOf = ({ hostId, threadId, sourceHomeId, modelLocked }: ChatShape) => ({
  hostId,
  threadId,
  sourceHomeId: modelLocked ? sourceHomeId : AGENT_HOME,
});

function Gone() {
  return (
    <section class="detail" aria-label="Chat">
      <Heading title="Chat" back={listPath()} />
      <Empty title="There is no such chat">
        It may have been deleted. See your <a href="/chats">chats</a>.
      </Empty>
    </section>
  );
}
