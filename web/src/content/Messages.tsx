import type { ComponentChildren } from "preact";
import { Markdown } from "./Markdown";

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
    <article class="reply" aria-label="Codex" aria-busy={streaming}>
      <Markdown text={text} />
    </article>
  );
}
