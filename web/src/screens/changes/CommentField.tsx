import { useLayoutEffect, useRef } from "preact/hooks";
import { Icon } from "../../ui/Icon";
import { sends, useFittedHeight } from "../../ui/messageBox";
import { placeOf, type Comment, type Comments } from "./comments";

interface Props {
  comment: Comment;
  comments: Comments;
  /** Take the focus back from the field. */
  onLeave?: () => void;
}

export function CommentField({ comment, comments, onLeave }: Props) {
  const field = useRef<HTMLTextAreaElement>(null);
  useFittedHeight(field, [comment.text]);
  useLayoutEffect(() => {
    if (comments.fresh !== comment.id) return;
    comments.fresh = undefined;
    field.current!.focus({ preventScroll: true });
    field.current!.parentElement!.scrollIntoView({ block: "nearest" });
  }, []);
  const remove = () => {
    onLeave?.();
    comments.remove([comment]);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (!onLeave || (event.key !== "Escape" && !sends(event))) return;
    event.preventDefault();
    event.stopPropagation();
    if (comment.text.trim()) onLeave();
    else remove();
  };
  return (
    <div class="comment">
      <textarea
        ref={field}
        rows={1}
        dir="auto"
        aria-label={`Your comment on ${placeOf(comment.line)}`}
        placeholder="What should change here?"
        value={comment.text}
        onInput={({ currentTarget }) => comments.edit(comment.id, currentTarget.value)}
        onKeyDown={onKeyDown}
      />
      <button class="quiet square" aria-label="Delete this comment" onClick={remove}>
        <Icon name="close" />
      </button>
    </div>
  );
}
