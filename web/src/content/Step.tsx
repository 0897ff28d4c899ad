// What Codex did between a prompt and its reply. Any field of an item may be missing or strange.

import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { FileChange } from "../gateway/protocol";
import { Code } from "./Code";
import { Diff } from "./Diff";
import { Markdown } from "./Markdown";
import { Picture } from "./Picture";
import { Revealed } from "./Revealed";

type Raw = Record<string, unknown>;

const NAMES: Record<string, string> = {
  collabAgentToolCall: "Sub-agent",
  contextCompaction: "Context compacted",
  dynamicToolCall: "Tool",
  enteredReviewMode: "Review began",
  exitedReviewMode: "Review ended",
  imageView: "Looked at an image",
  mcpToolCall: "Tool",
  webSearch: "Searched the web",
};
const OUTCOMES: Record<string, string> = { declined: "Denied", failed: "Failed" };
const SHELL = /^\S*\/(?:ba|z|da)?sh -l?c (?:'([^']*)'|"([^"\\]*)"|(\S+))$/;
// oxlint-disable-next-line no-control-regex
const COLOURS = /\x1b\[[\d;?]*[A-Za-z]/g;

interface Props {
  raw: Raw;
  text: string;
  cwd?: string;
  streaming?: boolean;
  whole?: () => Promise<Raw>;
}

export function Step({ raw, text, cwd, streaming, whole }: Props) {
  const type = String(raw.type);
  if (type === "reasoning") {
    return text ? <Fold summary="Reasoning" body={() => <Markdown text={text} />} /> : null;
  }
  if (type === "plan") {
    return (
      <div class="plan">
        <span class="kind">Plan</span>
        <Markdown text={text} />
      </div>
    );
  }
  if (type === "commandExecution" && typeof raw.command === "string") {
    return <Command raw={raw} command={raw.command} text={text} streaming={streaming} />;
  }
  if (type === "fileChange" && Array.isArray(raw.changes)) {
    const diffs = raw.changes.map(asChange).map((change) => {
      const inside = cwd && change.path.startsWith(`${cwd}/`);
      return <Diff change={change} name={inside ? change.path.slice(cwd.length + 1) : undefined} />;
    });
    const outcome = raw.status === "inProgress" ? "Proposed" : OUTCOMES[String(raw.status)];
    return outcome ? (
      <Fold summary={`File changes: ${outcome}`} body={() => diffs} />
    ) : (
      <>{diffs}</>
    );
  }
  if (type === "imageGeneration" && raw.result) {
    const load = async () => `data:image/png;base64,${(whole ? await whole() : raw).result}`;
    return <Picture load={load} />;
  }
  return (
    <Fold
      summary={[NAMES[type] ?? type, text.slice(0, 200)].filter(Boolean).join(": ")}
      body={() => <Code text={JSON.stringify(raw, null, 2)} language="json" />}
    />
  );
}

function Command({ raw, command, text, streaming }: Props & { command: string }) {
  const output = text.slice(`$ ${command}\n`.length).replace(COLOURS, "");
  const exited = typeof raw.exitCode === "number";
  const outcome = exited ? `exit ${raw.exitCode}` : OUTCOMES[String(raw.status)];
  return (
    <Fold
      summary={
        <>
          <code>
            $ <Revealed text={SHELL.exec(command)?.slice(1).find(Boolean) ?? command} />
          </code>
          <span class={`tag ${raw.exitCode === 0 ? "good" : outcome ? "bad" : ""}`}>
            {outcome ?? (streaming ? "Not finished" : "Stopped")}
          </span>
        </>
      }
      body={() => (
        <>
          <Code text={command} language="bash" />
          {output && <Code text={output} />}
        </>
      )}
    />
  );
}

/** The body is drawn only while it is open. */
function Fold({ summary, body }: { summary: ComponentChildren; body: () => ComponentChildren }) {
  const [open, setOpen] = useState(false);
  return (
    <details class="fold" onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>{typeof summary === "string" ? <span>{summary}</span> : summary}</summary>
      {open && <div>{body()}</div>}
    </details>
  );
}

/** For a file that is added or deleted, Codex gives the bare content and not a diff. */
function asChange(change: Raw | null): FileChange {
  const kind = String((change?.kind as Raw | undefined)?.type);
  const sign = { add: "+", delete: "-" }[kind] ?? "";
  const lines = String(change?.diff ?? "")
    .replace(/\n$/, "")
    .split("\n");
  const movedTo = (change?.kind as Raw | undefined)?.move_path;
  const path = [change?.path, movedTo].filter(Boolean).join(" → ");
  return { path, kind, diff: lines.map((line) => sign + line).join("\n") };
}
