import type { FileChange } from "../gateway/shapes";
import { Revealed } from "./Revealed";

const KINDS: Record<string, string> = { add: "New", delete: "Deleted", update: "Edited" };
const LINES: Record<string, string> = { "+": "added", "-": "removed", "@": "hunk" };

export function Diff({ change, name = change.path }: { change: FileChange; name?: string }) {
  // A run of like lines is one element, so a new file of any length is a single one.
  const runs: { kind: string; lines: string[] }[] = [];
  for (const line of change.diff.replace(/\n$/, "").split("\n")) {
    const kind = LINES[line[0] ?? ""] ?? "context";
    if (runs.at(-1)?.kind !== kind) runs.push({ kind, lines: [] });
    runs.at(-1)?.lines.push(line);
  }
  const total = (kind: string) =>
    runs.reduce((sum, run) => sum + (run.kind === kind ? run.lines.length : 0), 0);
  return (
    <figure class="diff">
      <figcaption>
        <span>{KINDS[change.kind] ?? change.kind}</span>
        <code title={change.path}>
          <Revealed text={name} />
        </code>
        <span class="plus">+{total("added")}</span>
        <span class="minus">−{total("removed")}</span>
      </figcaption>
      <pre tabIndex={0}>
        {runs.map(({ kind, lines }) => (
          <span class={kind}>
            <Revealed text={lines.join("\n")} />
          </span>
        ))}
      </pre>
    </figure>
  );
}
