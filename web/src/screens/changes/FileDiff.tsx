import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo } from "preact/hooks";
import { Revealed } from "../../content/Revealed";
import type { ChangedFile, DiffLine } from "../../gateway/protocol";
import { Problem, Waiting } from "../../ui/Notice";
import { Windowed } from "../../ui/Windowed";
import type { Changeset } from "./changeset";
import type { Comments } from "./comments";
import { Line, moveAmongLines } from "./Line";
import { isCode, piecesOf, type Piece } from "./marking";
import { LINES_A_PAGE, Pages } from "./pages";
import { factsOf } from "./words";

const LINES_A_BLOCK = 25;
const BLOCK_PX = 20 * LINES_A_BLOCK;

const marked = new WeakMap<DiffLine[], Map<DiffLine, Piece[]>>();

interface Props {
  changeset: Changeset;
  file: ChangedFile;
  comments?: Comments;
  /** What follows the last line. */
  children: ComponentChildren;
}

export function FileDiff({ changeset, file, comments, children }: Props) {
  const pages = useMemo(() => new Pages(changeset, file.path), [changeset, file.path]);
  const first = usePage(pages, 0)?.lines;
  const length = pages.length(file);
  const blocks = useMemo(
    () =>
      Array.from({ length: Math.ceil(length / LINES_A_BLOCK) }, (_, at) => ({ key: String(at) })),
    [length],
  );
  const endings = first?.flatMap((_, at) => endingAt(first, at) ?? []) ?? [];
  const usual = endings.length && !endings.includes("LF") ? "CRLF" : "LF";
  const facts = [...factsOf(file), ...(usual === "CRLF" ? ["Its lines end with CRLF."] : [])];
  const digits = String(
    Math.max(length, ...(first ?? []).map((line) => line.new ?? line.old ?? 0)),
  );
  return (
    <div class="file-diff" style={{ "--digits": digits.length }} onKeyDown={moveAmongLines}>
      {facts.length > 0 && (
        <p class="said">
          <Revealed text={facts.join(" ")} />
        </p>
      )}
      <Problem text={pages.problem.value} />
      {first ? (
        <Windowed
          label="Diff"
          blocks={blocks}
          guessedHeight={BLOCK_PX}
          draw={(_, at) => <Block start={at * LINES_A_BLOCK} {...{ pages, usual, comments }} />}
          after={children}
        />
      ) : (
        !pages.problem.value && <Waiting text="Loading the diff…" />
      )}
    </div>
  );
}

function usePage(pages: Pages, offset: number) {
  const revision = pages.changeset.revision.value;
  useLayoutEffect(() => pages.want(offset), [pages, offset, revision]);
  return pages.at(offset);
}

/** A line that is cut short, or is the last and has no ending, is followed by a note. */
function endingAt(lines: DiffLine[], at: number) {
  if (!isCode(lines[at]!)) return undefined;
  if (lines[at]!.text.endsWith("\r")) return "CRLF";
  return lines[at + 1]?.kind === "note" ? undefined : "LF";
}

function Block(props: { pages: Pages; start: number; usual: string; comments?: Comments }) {
  const { pages, start, usual, comments } = props;
  const from = start % LINES_A_PAGE;
  const lines = usePage(pages, start - from)?.lines;
  if (!lines) return <div aria-busy style={{ height: `${BLOCK_PX}px` }} />;
  if (!marked.has(lines)) marked.set(lines, piecesOf(lines, pages.path));
  return (
    <>
      {lines.slice(from, from + LINES_A_BLOCK).map((line, at) => {
        const pieces = marked.get(lines)!.get(line);
        const ending = endingAt(lines, from + at);
        return pieces ? (
          <Line
            {...{ line, pieces, comments }}
            path={pages.path}
            ending={ending === usual ? undefined : ending}
          />
        ) : (
          <p class={`diff-${line.kind}`}>
            <Revealed text={line.text.trimEnd()} />
          </p>
        );
      })}
    </>
  );
}
