import { signal } from "@preact/signals";
import { createContext } from "preact";
import { useContext, useMemo } from "preact/hooks";
import type { Hit } from "../gateway/protocol";
import { CopyButton } from "../ui/CopyButton";

/** A long block is drawn in parts. This gives all of it, from any one part. */
export const WholeBlock = createContext((part: string) => part);

const highlighter = signal<typeof import("./highlight") | undefined>(undefined);
let loading: Promise<unknown> | undefined;

interface Props {
  text: string;
  language?: string;
  /** The kind of match that a search finds in it. */
  kind?: Hit["kind"];
}

export function Code({ text, language, kind }: Props) {
  if (language) {
    loading ??= import("./highlight").then(
      (module) => (highlighter.value = module),
      () => {}, // Plain code is still readable.
    );
  }
  const whole = useContext(WholeBlock);
  const loaded = highlighter.value;
  const markup = useMemo(
    () => language && loaded?.highlight(text, language),
    [text, language, loaded],
  );
  return (
    <div class="code">
      <pre tabIndex={0} data-kind={kind}>
        {markup ? <code dangerouslySetInnerHTML={{ __html: markup }} /> : <code>{text}</code>}
      </pre>
      <CopyButton text={() => whole(text)} what="code" />
    </div>
  );
}
