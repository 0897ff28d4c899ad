import { useMemo, useRef } from "preact/hooks";
import { Revealed } from "../../content/Revealed";
import type { DiffLine } from "../../gateway/protocol";
import { hasKeyboard } from "../../ui/messageBox";
import { CommentField } from "./CommentField";
import { placeOf, type Comments } from "./comments";
import type { Piece } from "./marking";

interface Props {
  path: string;
  line: DiffLine;
  pieces: Piece[];
  /** How it ends, if that is not how the file's lines usually do. */
  ending?: string;
  comments?: Comments;
}

export function Line({ path, line, pieces, ending, comments }: Props) {
  const row = useRef<HTMLDivElement>(null);
  const comment = comments?.on(path, line);
  const code = useMemo(() => pieces.map(drawn), [pieces]);
  const open = () => {
    if (comment) row.current!.nextElementSibling?.querySelector("textarea")?.focus();
    else comments?.begin(path, line);
  };
  // With a mouse, a click in the text is the start of a selection.
  const tapped = () => !hasKeyboard.matches && !getSelection()?.toString() && open();
  const numbers = { class: "numbers", "data-old": line.old, "data-new": line.new };
  const Text = line.kind === "added" ? "ins" : line.kind === "removed" ? "del" : "span";
  return (
    <>
      <div ref={row} class={`diff-line ${line.kind}`}>
        {comments ? (
          <button
            {...numbers}
            tabIndex={-1}
            aria-label={`Comment on ${placeOf(line)}`}
            onClick={open}
          />
        ) : (
          <span {...numbers} />
        )}
        <Text onClick={tapped}>
          {code}
          {ending && <small title={`This line ends with ${ending}`}>{ending}</small>}
        </Text>
      </div>
      {comment && comments && (
        <CommentField
          key={comment.id}
          comment={comment}
          comments={comments}
          onLeave={() => row.current!.querySelector("button")!.focus()}
        />
      )}
    </>
  );
}

function drawn({ text, scope, changed }: Piece) {
  const classes = [scope, changed && "word"].filter(Boolean).join(" ");
  const revealed = <Revealed text={text} />;
  return classes ? <span class={classes}>{revealed}</span> : revealed;
}

/** The whole diff is one stop for Tab, and the arrows move from line to line. */
export function moveAmongLines(event: KeyboardEvent) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const target = event.target as HTMLElement;
  if (!step || !target.matches(".scroller, .numbers")) return;
  const view = target.closest(".scroller")!;
  const lines = [...view.querySelectorAll<HTMLElement>("button.numbers")];
  const { top } = view.getBoundingClientRect();
  const next =
    target === view
      ? lines.find((line) => line.getBoundingClientRect().top >= top)
      : lines[lines.indexOf(target) + step];
  if (!next) return;
  event.preventDefault();
  next.focus({ preventScroll: true });
  next.scrollIntoView({ block: "nearest" });
}
