// Showing where a text that was searched for is.

import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

const LEAD_CHARACTERS = 50;

function patternOf(match: string): RegExp {
  const literal = match.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&").replace(/\s+/g, "\\s+");
  return new RegExp(`(${literal})`, "giu");
}

/** A snippet, begun near enough to its match for that to be within the lines that show. */
export function Marked({ text, match }: { text: string; match: string }) {
  const [lead = "", ...parts] = text.split(patternOf(match));
  const letters = [...lead];
  const cut = parts.length > 0 && letters.length > LEAD_CHARACTERS;
  return (
    <>
      {cut ? `…${letters.slice(-LEAD_CHARACTERS).join("")}` : lead}
      {parts.map((part, at) => (at % 2 ? part : <mark>{part}</mark>))}
    </>
  );
}

/** The item that has the match. A highlight leaves its drawn Markdown as it is. */
export function Found({ match, children }: { match: string; children: ComponentChildren }) {
  const item = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    CSS.highlights?.set("match", new Highlight(...rangesIn(item.current!, match)));
    return () => void CSS.highlights?.delete("match");
  });
  return (
    <div class="found" ref={item}>
      {children}
    </div>
  );
}

export function placeOfMatch(view: Element, match: string): Element | Range | undefined {
  const item = view.querySelector(".found");
  return item ? (rangesIn(item, match)[0] ?? item) : undefined;
}

function rangesIn(element: Element, match: string): Range[] {
  const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const pattern = patternOf(match);
  const ranges: Range[] = [];
  while (texts.nextNode()) {
    const node = texts.currentNode as Text;
    for (const found of node.data.matchAll(pattern)) {
      const range = new Range();
      range.setStart(node, found.index);
      range.setEnd(node, found.index + found[0].length);
      ranges.push(range);
    }
  }
  return ranges;
}
