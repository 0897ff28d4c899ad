import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Session } from "../../gateway/protocol";
import { mark, tags } from "../../state/sessions";
import { Dialog } from "../../ui/Dialog";
import { Form } from "../../ui/Form";
import { useAction } from "../../ui/hooks";
import { nameOf } from "../../ui/words";

const LONGEST_NAME = 500;
const LONGEST_TAG = 50;
const MOST_TAGS = 20;
const TAGS_OFFERED = 24;

interface Props {
  session: Session;
  close: () => void;
}

export const Edit = ({ field, ...props }: Props & { field: "name" | "tags" }) =>
  field === "name" ? <Rename {...props} /> : <Tags {...props} />;

function Rename({ session, close }: Props) {
  const [name, setName] = useState(session.name ?? "");
  const field = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => field.current?.select(), []);
  const work = () => mark(session, { name: name.trim() }).then(close);
  return (
    <Dialog title="Rename" onClose={close}>
      <Form verb="Save" action={useAction()} work={work} close={close}>
        <label class="field">
          Name
          <input
            ref={field}
            dir="auto"
            maxLength={LONGEST_NAME}
            value={name}
            onInput={({ currentTarget }) => setName(currentTarget.value)}
          />
        </label>
      </Form>
    </Dialog>
  );
}

function tagsIn(text: string): string[] {
  const typed = text.toLowerCase().split(/,|(?:^|\s)#/);
  return [...new Set(typed.map((tag) => tag.trim()).filter(Boolean))];
}

const spelled = (list: string[]) => list.map((tag) => `${tag}, `).join("");

function Tags({ session, close }: Props) {
  const [text, setText] = useState(spelled(session.tags));
  const given = tagsIn(text);
  const field = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => field.current?.setSelectionRange(text.length, text.length), []);
  const work = async () => {
    if (given.length > MOST_TAGS || given.some((tag) => [...tag].length > LONGEST_TAG)) {
      throw new Error(`Give at most ${MOST_TAGS} tags, each of at most ${LONGEST_TAG} characters.`);
    }
    await mark(session, { tags: given });
    close();
  };
  const toggle = (tag: string) =>
    setText(spelled(given.includes(tag) ? given.filter((each) => each !== tag) : [...given, tag]));
  return (
    <Dialog title="Tags" onClose={close}>
      <p dir="auto">{nameOf(session)}</p>
      <Form verb="Save" action={useAction()} work={work} close={close}>
        <label class="field">
          Tags, with commas between them
          <input
            ref={field}
            dir="auto"
            autocapitalize="off"
            value={text}
            onInput={({ currentTarget }) => setText(currentTarget.value)}
          />
        </label>
        <div class="tag-choices">
          {tags.value.slice(0, TAGS_OFFERED).map((tag) => (
            <button type="button" aria-pressed={given.includes(tag)} onClick={() => toggle(tag)}>
              {tag}
            </button>
          ))}
        </div>
      </Form>
    </Dialog>
  );
}
