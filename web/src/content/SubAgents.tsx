// Sub-agents, as a tree and in the steps that name them. Each opens as a transcript.

import { createContext } from "preact";
import { useContext, useEffect } from "preact/hooks";
import type { ItemView, SubAgent } from "../gateway/protocol";
import type { Agents } from "../state/agents";
import { threadPath } from "../state/route";
import { Fold } from "../ui/Fold";

const STATES = {
  running: ["Running", "good"],
  finished: ["Finished", ""],
  failed: ["Failed", "bad"],
  stopped: ["Stopped", "urgent"],
  unknown: ["State unknown", "plain"],
};

/** Those of the thread or the chat that is in view. */
export const AgentsInView = createContext<Agents | undefined>(undefined);

export function AgentTree() {
  const agents = useContext(AgentsInView);
  const all = agents?.all.value ?? [];
  const running = all.filter(({ state }) => state === "running").length;
  return all.length ? (
    <Fold
      summary={`Sub-agents (${all.length}${running ? `, ${running} running` : ""})`}
      body={() => <Level all={all} parentId={agents?.parent.threadId} label="Sub-agents" />}
    />
  ) : null;
}

function Level({ all, parentId, label }: { all: SubAgent[]; parentId?: string; label?: string }) {
  const children = all.filter(({ parentThreadId }) => parentThreadId === parentId);
  return children.length ? (
    <ul class="tree" aria-label={label}>
      {children.map(({ threadId }) => (
        <li key={threadId}>
          <AgentLink threadId={threadId} />
          <Level all={all} parentId={threadId} />
        </li>
      ))}
    </ul>
  ) : null;
}

export function AgentStep({
  view,
  text,
  unfolded,
}: {
  view: ItemView;
  text: string;
  unfolded?: boolean;
}) {
  const { label, summary, outcome, agentIds = [] } = view;
  const agents = useContext(AgentsInView);
  // Such a step is the only word that a sub-agent has begun, or has been given more to do.
  useEffect(() => agents?.expectChange(), [agents, agentIds.join(), outcome]);
  return (
    <div class="agent-step">
      <p>
        {label} {outcome === "failed" && <span class="tag bad">Failed</span>}
        {agentIds.map((threadId) => (
          <AgentLink key={threadId} threadId={threadId} />
        ))}
      </p>
      <Fold
        startsOpen={unfolded}
        summary={summary || "Details"}
        body={() => (
          <p class="task" dir="auto">
            {text}
          </p>
        )}
      />
    </div>
  );
}

export function AgentLink({ threadId, name }: { threadId: string; name?: string }) {
  const agents = useContext(AgentsInView);
  if (!agents) return <bdi>{name}</bdi>;
  const known = agents.all.value.find((agent) => agent.threadId === threadId);
  const [state, tone] = known ? STATES[known.state] : [];
  return (
    <span class="agent">
      <a href={threadPath({ ...agents.parent, threadId })} dir="auto">
        {name || known?.name || `Sub-agent ${threadId.slice(-8)}`}
      </a>{" "}
      {state && !name && <span class={`tag ${tone}`}>{state}</span>}
    </span>
  );
}
