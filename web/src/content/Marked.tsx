// Showing where the words that were searched for are.

import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Hit } from "../gateway/protocol";

const LEAD_CHARACTERS = 30;
const NEAR_CHARACTERS = 80;
const MOST_MARKS = 2000;

/** A word that is nowhere by itself matched inside another, as in `camelCase` or in Chinese. */
function occurrences(text: string, words: string[]): RegExpExecArray[] {
  const patterns = words
    .map((word) => word.trim())
    .filter(Boolean)
    .toSorted((a, b) => b.length - a.length)
    .map((word) => {
      const literal = word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
      const alone = `(?<![\\p{L}\\p{N}])${literal}(?![\\p{L}\\p{N}])`;
      return new RegExp(alone, "iu").test(text) ? alone : literal;
    });
  if (!patterns.length) return [];
  return [...text.matchAll(new RegExp(patterns.join("|"), "giu"))].slice(0, MOST_MARKS);
}

const endOf = (found: RegExpExecArray) => found.index + found[0].length;

/** A text, begun near enough to its first match for that to be within the lines that show. */
export function Marked({ text, words }: { text: string; words: string[] }) {
  const found = occurrences(text, words);
  if (!found[0]) return <>{text}</>;
  const lead = Array.from(text.slice(0, found[0].index));
  return (
    <>
      {lead.length > LEAD_CHARACTERS && "…"}
      {lead.slice(-LEAD_CHARACTERS).join("")}
      {found.map((each, at) => (
        <>
          <mark class="match">{each[0]}</mark>
          {text.slice(endOf(each), found[at + 1]?.index)}
        </>
      ))}
    </>
  );
}

/** The item that has the match. A highlight leaves its drawn Markdown and code as they are. */
export function Found({ words, children }: { words: string[]; children: ComponentChildren }) {
  const item = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const highlight = () => {
      const ranges = rangesOf(item.current!, (text) => occurrences(text, words));
      CSS.highlights?.set("match", new Highlight(...ranges));
    };
    const redraws = new MutationObserver(highlight); // Code gets its colours a moment later.
    redraws.observe(item.current!, { childList: true, subtree: true });
    highlight();
    return () => {
      redraws.disconnect();
      CSS.highlights?.delete("match");
    };
  }, [JSON.stringify(words)]);
  return (
    <div class="found" ref={item}>
      {children}
    </div>
  );
}

/** Where a hit is in the view. Any block of code that hides it is scrolled to it. */
export function placeOfHit(view: Element, { kind, words = [] }: Pick<Hit, "kind" | "words">) {
  const item = view.querySelector(".found");
  if (!item) return undefined;
  const part = item.querySelector(`[data-kind="${kind}"]`) ?? item;
  const [range] = rangesOf(part, (text) => densest(occurrences(text, words)));
  const block = range?.startContainer.parentElement?.closest("pre, table");
  if (range && block) {
    const [place, frame] = [range.getBoundingClientRect(), block.getBoundingClientRect()];
    block.scrollTop += place.top - frame.top - frame.height / 3;
    if (place.right > frame.right) block.scrollLeft += place.left - frame.left - frame.width / 3;
  }
  return range ?? part;
}

/** The first run that has the most of the different words, as a phrase has. */
function densest(found: RegExpExecArray[]): RegExpExecArray[] {
  const runs = found.map((first, at) =>
    found
      .slice(at, at + NEAR_CHARACTERS)
      .filter(({ index }) => index - first.index < NEAR_CHARACTERS),
  );
  const variety = runs.map((run) => new Set(run.map(([word]) => word.toLowerCase())).size);
  return runs[variety.indexOf(Math.max(...variety))] ?? [];
}

/** Colours cut a block of code into many nodes, even within a word. Any other node ends a word. */
function textsOf(element: Element) {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const nodes: { node: Text; start: number }[] = [];
  let text = "";
  while (walker.nextNode()) {
    const node = walker.currentNode as Text;
    if (!node.parentElement?.closest("pre")?.contains(nodes.at(-1)?.node ?? null)) text += "\n";
    nodes.push({ node, start: text.length });
    text += node.data;
  }
  return { text, nodes };
}

function rangesOf(element: Element, find: (text: string) => RegExpExecArray[]): Range[] {
  const { text, nodes } = textsOf(element);
  const nodeAt = (character: number) => nodes.findLast(({ start }) => start <= character)!;
  return find(text).map((each) => {
    const [first, last] = [nodeAt(each.index), nodeAt(endOf(each) - 1)];
    const range = new Range();
    range.setStart(first.node, each.index - first.start);
    range.setEnd(last.node, endOf(each) - last.start);
    return range;
  });
}
