// Cutting the lines of a diff into pieces, by their syntax and by the words that changed.

import { tokensByLine, type Token } from "../../content/highlight";
import type { DiffLine } from "../../gateway/protocol";
import { wordDiff, type Span } from "./wordDiff";

const PARTNERS_TRIED = 4;
const MOST_CHARACTERS_HIGHLIGHTED = 200_000;

export interface Piece extends Token {
  changed?: boolean;
}

export const isCode = ({ kind }: DiffLine) => kind !== "hunk" && kind !== "note";

export const textOf = ({ text }: DiffLine) => text.replace(/\r$/, "");

export function piecesOf(lines: DiffLine[], path: string): Map<DiffLine, Piece[]> {
  const spans = changedWords(lines);
  const size = lines.reduce((sum, { text }) => sum + text.length, 0);
  const language = size > MOST_CHARACTERS_HIGHLIGHTED ? "" : path.split(/[./]/).at(-1)!;
  const pieces = new Map<DiffLine, Piece[]>();
  // Each side of a hunk is highlighted as a whole, since a string or a comment may span lines.
  for (const hunk of cutBefore(lines, ({ kind }) => kind === "hunk")) {
    for (const other of ["added", "removed"]) {
      const side = hunk.filter((line) => isCode(line) && line.kind !== other);
      const tokens = tokensByLine(side.map(textOf), language);
      side.forEach((line, at) => pieces.set(line, cut(tokens[at]!, spans.get(line) ?? [])));
    }
  }
  return pieces;
}

function cutBefore(lines: DiffLine[], begins: (line: DiffLine) => boolean): DiffLine[][] {
  const parts: DiffLine[][] = [[]];
  for (const line of lines) {
    if (begins(line)) parts.push([]);
    parts.at(-1)!.push(line);
  }
  return parts;
}

/** Pair each removed line with the next added one that is like it. */
function changedWords(lines: DiffLine[]): Map<DiffLine, Span[]> {
  const spans = new Map<DiffLine, Span[]>();
  for (const run of cutBefore(lines, ({ kind }) => kind === "context" || kind === "hunk")) {
    const added = run.filter(({ kind }) => kind === "added");
    for (const old of run.filter(({ kind }) => kind === "removed")) {
      for (const [at, partner] of added.slice(0, PARTNERS_TRIED).entries()) {
        const found = wordDiff(textOf(old), textOf(partner));
        if (!found) continue;
        spans.set(old, found[0]).set(partner, found[1]);
        added.splice(0, at + 1);
        break;
      }
    }
  }
  return spans;
}

function cut(tokens: Token[], spans: Span[]): Piece[] {
  if (!spans.length) return tokens;
  let end = 0;
  return tokens.flatMap(({ text, scope }) => {
    const start = end;
    end += text.length;
    const edges = [start, ...spans.flat().filter((edge) => start < edge && edge < end)];
    return edges.map((from, at) => ({
      text: text.slice(from - start, (edges[at + 1] ?? end) - start),
      scope,
      changed: spans.some(([first, last]) => first <= from && from < last),
    }));
  });
}
