import { createContext, type ComponentChildren } from "preact";
import { useContext } from "preact/hooks";
import { AGENTS } from "../gateway/catalogs";
import { Markdown } from "./Markdown";

export const Speaker = createContext(AGENTS.codex);

export function Prompt({ text, children }: { text: string; children?: ComponentChildren }) {
  return (
    <article class="prompt" aria-label="You">
      {text && <p dir="auto">{text}</p>}
      {children}
    </article>
  );
}

export function Reply({ text, streaming }: { text: string; streaming?: boolean }) {
  return (
    <article class="reply" aria-label={useContext(Speaker)} aria-busy={streaming}>
      <Markdown text={text} />
    </article>
  );
}
