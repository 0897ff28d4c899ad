import type { FileChange } from "../gateway/protocol";
import { Revealed } from "./Revealed";

const KINDS: Record<string, string> = { add: "New", delete: "Deleted", update: "Edited" };
const LINES: Record<string, string> = { "+": "added", "-": "removed", "@": "hunk" };
const PATCH_LINES = { ...LINES, "*": "file" };
const ENDED_LINE = /(?<=^|\n)(?!--- |\+\+\+ )[-+ ][^\n]*(?=$|\n(?!\\))/g;

interface Run {
  kind: string;
  lines: string[];
}

/** A run of like lines is one element, so a new file of any length is a single one. */
function runsOf(diff: string, kinds: Record<string, string>): Run[] {
  const runs: Run[] = [];
  for (const line of diff.replace(/\n$/, "").split("\n")) {
    const kind = kinds[line[0] ?? ""] ?? "context";
    if (runs.at(-1)?.kind !== kind) runs.push({ kind, lines: [] });
    runs.at(-1)?.lines.push(line);
  }
  return runs;
}

/** A diff with CRLF throughout says so once. With mixed endings, each one may be the change. */
function withPlainEndings(diff: string): { text: string; crlf: boolean } {
  const lines = diff.match(ENDED_LINE) ?? [];
  // The last line of a whole file may have no ending.
  const whole = lines.length > 1 && new Set(lines.map((line) => line[0])).size === 1;
  const ended = whole ? lines.slice(0, -1) : lines;
  const crlf = ended.length > 0 && ended.every((line) => line.endsWith("\r"));
  return { text: diff.replace(/\r(?=\n|$)/g, crlf ? "" : "␍"), crlf };
}

const CRLF = <span title="Its lines end with CR LF, as on Windows">CRLF</span>;

export function Diff({ change, cwd }: { change: FileChange; cwd?: string }) {
  const paths = change.movePath ? [change.path, change.movePath] : [change.path];
  const short = (path: string) =>
    cwd && path.startsWith(`${cwd}/`) ? path.slice(cwd.length + 1) : path;
  const { text, crlf } = withPlainEndings(change.diff);
  const runs = runsOf(text, LINES);
  const total = (kind: string) =>
    runs.reduce((sum, run) => sum + (run.kind === kind ? run.lines.length : 0), 0);
  return (
    <figure class="diff">
      <figcaption>
        <span>{KINDS[change.kind] ?? change.kind}</span>
        <code title={paths.join(" → ")}>
          <Revealed text={paths.map(short).join(" → ")} />
        </code>
        {crlf && CRLF}
        <span class="plus">+{total("added")}</span>
        <span class="minus">−{total("removed")}</span>
      </figcaption>
      <Lines runs={runs} />
    </figure>
  );
}

/** A patch in Codex's own format. It is not taken apart, so that no line of it can go unseen. */
export function Patch(patch: { text: string }) {
  const { text, crlf } = withPlainEndings(patch.text);
  return (
    <figure class="diff">
      {crlf && <figcaption>{CRLF}</figcaption>}
      <Lines runs={runsOf(text, PATCH_LINES)} />
    </figure>
  );
}

function Lines({ runs }: { runs: Run[] }) {
  return (
    <pre tabIndex={0}>
      {runs.map(({ kind, lines }) => (
        <span class={kind}>
          <Revealed text={lines.join("\n")} />
        </span>
      ))}
    </pre>
  );
}
