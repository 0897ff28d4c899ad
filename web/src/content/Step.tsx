// What the agent did between a prompt and its reply.

import type { Item, ItemView } from "../gateway/protocol";
import { Fold } from "../ui/Fold";
import { Code } from "./Code";
import { Diff } from "./Diff";
import { Markdown } from "./Markdown";
import { Pictures } from "./Picture";
import { Revealed } from "./Revealed";
import { AgentStep } from "./SubAgents";

const OUTCOMES = { running: "Proposed", declined: "Denied", failed: "Failed" };
const SHELL = /^\S*\/(?:ba|z|da)?sh -l?c (?:'([^']*)'|"([^"\\]*)"|(\S+))$/;
// oxlint-disable-next-line no-control-regex
const COLOURS = /\x1b\[[\d;?]*[A-Za-z]/g;

interface Props {
  view?: ItemView;
  raw?: Item["raw"];
  text: string;
  cwd?: string;
  streaming?: boolean;
  /** What it would fold away is shown from the start. */
  unfolded?: boolean;
  /** Gives `raw` with nothing clipped. */
  wholeRaw?: () => Promise<unknown>;
}

export function Step(props: Props) {
  const { view = { kind: "other" }, raw, text, cwd, streaming, unfolded, wholeRaw } = props;
  switch (view.kind) {
    case "reasoning":
      return text ? (
        <Fold summary="Reasoning" startsOpen={unfolded} body={() => <Markdown text={text} />} />
      ) : null;
    case "plan":
      return (
        <div class="plan">
          <span class="kind">Plan{view.outcome && `: ${OUTCOMES[view.outcome]}`}</span>
          <Markdown text={text} />
        </div>
      );
    case "command":
      return <Command view={view} text={text} streaming={streaming} unfolded={unfolded} />;
    case "fileChange": {
      const diffs = view.changes?.map((change) => <Diff change={change} cwd={cwd} />);
      return view.outcome ? (
        <Fold
          summary={`File changes: ${OUTCOMES[view.outcome]}`}
          body={() => diffs}
          startsOpen={unfolded}
        />
      ) : (
        <>{diffs}</>
      );
    }
    case "agent":
      return <AgentStep view={view} text={text} unfolded={unfolded} />;
    case "image":
      return <Pictures view={view} loadRaw={wholeRaw ?? (async () => raw)} />;
    default:
      return (
        <Fold
          startsOpen={unfolded}
          summary={[view.label, text.slice(0, 200), view.summary].filter(Boolean).join(": ")}
          body={() => <Code text={JSON.stringify(raw ?? {}, null, 2)} language="json" />}
        />
      );
  }
}

function Command({ view, text, streaming, unfolded }: Props & { view: ItemView }) {
  const { command = "", exitCode, outcome } = view;
  const output = text.slice(`$ ${command}\n`.length).replace(COLOURS, "");
  const failure = outcome === "running" ? undefined : outcome && OUTCOMES[outcome];
  const ending = exitCode === undefined ? failure : `exit ${exitCode}`;
  return (
    <Fold
      startsOpen={unfolded}
      summary={
        <>
          <code>
            $ <Revealed text={SHELL.exec(command)?.slice(1).find(Boolean) ?? command} />
          </code>
          <span class={`tag ${exitCode === 0 ? "good" : ending ? "bad" : ""}`}>
            {ending ?? (streaming ? "Not finished" : "Stopped")}
          </span>
        </>
      }
      body={() => (
        <>
          <Code text={command} language="bash" kind="command" />
          {output && <Code text={output} kind="output" />}
        </>
      )}
    />
  );
}
