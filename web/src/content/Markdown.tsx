// Markdown as elements that we make ourselves. No text of a thread is ever parsed as HTML.

import markdownIt, { type Token } from "markdown-it";
import { h, type ComponentChildren } from "preact";
import { memo } from "preact/compat";
import { useCallback, useMemo, useRef } from "preact/hooks";
import { Code, WholeBlock } from "./Code";
import { Segments } from "./segments";

const parser = markdownIt({ html: false, linkify: true, breaks: true });
parser.linkify.set({ fuzzyLink: false, fuzzyEmail: false }); // Or `setup.py` would be a link.

const PER_BUNDLE = 16;
const CHECK_BOX = /^\[([ xX~])\] /;
const CHECK_STATES: Record<string, string> = { " ": "To do", "~": "In progress" };

export function Markdown({ text }: { text: string }) {
  const segments = useMemo(() => new Segments(), []);
  const all = segments.of(text);
  const latest = useRef(text);
  latest.current = text;
  const wholeBlock = useCallback((part: string) => {
    const fences = parser.parse(latest.current, {}).filter(({ type }) => type === "fence");
    const blocks = fences.map(({ content }) => content);
    return blocks.includes(part) ? part : (blocks.find((block) => block.includes(part)) ?? part);
  }, []);
  return (
    <div class="markdown">
      <WholeBlock.Provider value={wholeBlock}>
        {Array.from({ length: Math.ceil(all.length / PER_BUNDLE) }, (_, at) => (
          <Bundle texts={all.slice(at * PER_BUNDLE, (at + 1) * PER_BUNDLE)} />
        ))}
      </WholeBlock.Provider>
    </div>
  );
}

/** Preact and the browser both visit every sibling of what changed, so siblings are kept few. */
const Bundle = memo(
  ({ texts }: { texts: string[] }) => (
    <div class="segment">
      {texts.map((text) => (
        <Segment text={text} />
      ))}
    </div>
  ),
  (a, b) => a.texts.length === b.texts.length && a.texts.every((text, at) => text === b.texts[at]),
);

const Segment = memo(({ text }: { text: string }) => (
  <div class="segment">{elements(parser.parse(text, {}))}</div>
));

function elements(tokens: Token[]): ComponentChildren[] {
  const open: { token?: Token; children: ComponentChildren[] }[] = [{ children: [] }];
  tokens.forEach((token, at) => {
    if (token.nesting === 1) return void open.push({ token, children: [] });
    const closed = token.nesting === -1 ? open.pop() : undefined;
    const startsItem = tokens[at - 2]?.type === "list_item_open";
    const drawn = closed?.token
      ? container(closed.token, closed.children)
      : leaf(token, startsItem);
    open.at(-1)?.children.push(drawn);
  });
  return open[0]?.children ?? [];
}

function container(token: Token, children: ComponentChildren[]): ComponentChildren {
  if (token.hidden) return children;
  const href = String(token.attrGet("href") ?? "");
  switch (token.tag) {
    case "a":
      return /^(https?|mailto):/i.test(href) ? (
        <a href={href} title={href} target="_blank" rel="noopener noreferrer">
          {children}
        </a>
      ) : (
        <span class="path" title={href}>
          {children}
        </span>
      );
    case "ol":
      return <ol start={Number(token.attrGet("start") ?? 1)}>{children}</ol>;
    case "table":
      return <table tabIndex={0}>{children}</table>;
    case "th":
    case "td":
      return h(token.tag, { class: String(token.attrGet("style") ?? "").split(":")[1] }, children);
    default:
      // A reply's headings come below the page's own.
      return h(/^h[12]$/.test(token.tag) ? "h3" : token.tag, null, children);
  }
}

function leaf(token: Token, startsItem: boolean): ComponentChildren {
  switch (token.type) {
    case "inline":
      return startsItem ? withCheckBox(token.children ?? []) : elements(token.children ?? []);
    case "fence":
    case "code_block":
      return <Code text={token.content} language={token.info.trim().split(/\s/)[0]} />;
    case "code_inline":
      return <code>{token.content}</code>;
    case "image":
      return `![${token.content}](${token.attrGet("src")})`;
    case "softbreak":
    case "hardbreak":
    case "hr":
      return h(token.tag, null);
    default:
      return token.content;
  }
}

function withCheckBox(tokens: Token[]): ComponentChildren {
  const [first] = tokens;
  const mark = first?.type === "text" ? CHECK_BOX.exec(first.content)?.[1] : undefined;
  if (!first || !mark) return elements(tokens);
  first.content = first.content.replace(CHECK_BOX, "");
  const state = CHECK_STATES[mark] ?? "Done";
  return [<span class="check" role="img" aria-label={state} />, elements(tokens)];
}
