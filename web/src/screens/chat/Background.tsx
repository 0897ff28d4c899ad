import { AgentLink } from "../../content/SubAgents";
import { Revealed } from "../../content/Revealed";
import { call } from "../../gateway/connection";
import type { Background as Work, Chat } from "../../gateway/protocol";
import { mayActOn } from "../../state/hosts";
import { useAction, useAnswer } from "../../ui/hooks";
import { Problem } from "../../ui/Notice";

const KINDS = { command: "Command", agent: "Sub-agent", goal: "Goal" };

/** What is alive in a chat between its turns. */
export function Background({ chat }: { chat: Chat }) {
  const sessionKey = chat.key;
  const { answer, problem } = useAnswer(
    () => call("chat.background.list", { sessionKey }),
    "sessions.changed",
    "node.changed",
  );
  return (
    <section class="queue" aria-label="Background work">
      <header>Running in the background</header>
      <Problem text={problem} />
      <ol>
        {answer?.background.map((work) => (
          <Stoppable key={work.id} chat={chat} work={work} />
        ))}
      </ol>
    </section>
  );
}

function Stoppable({ chat, work }: { chat: Chat; work: Work }) {
  const action = useAction();
  const stop = () => call("chat.background.stop", { sessionKey: chat.key, id: work.id });
  return (
    <li>
      <p title={work.label}>
        <WorkName {...work} />
      </p>
      {mayActOn(chat.hostId) && (
        <button
          class="quiet"
          aria-label={`Stop ${work.label}`}
          aria-busy={action.busy}
          onClick={() => action.run(stop)}
        >
          Stop
        </button>
      )}
      <Problem text={action.error?.message} />
    </li>
  );
}

export function WorkName({ id, kind, label }: Work) {
  return (
    <>
      <span class="tag">{KINDS[kind]}</span>{" "}
      {kind === "agent" && <AgentLink threadId={id} name={label} />}
      {kind === "goal" && <bdi>{label}</bdi>}
      {kind === "command" && (
        <code>
          <Revealed text={label} />
        </code>
      )}
    </>
  );
}
