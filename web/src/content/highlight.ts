// Loaded with the first block of code, as the languages outweigh the rest of the page.

import hljs from "highlight.js/lib/common";

/** Give markup in which highlight.js has escaped all of the text. */
export function highlight(text: string, language: string): string | undefined {
  return hljs.getLanguage(language) && hljs.highlight(text, { language }).value;
}

export interface Token {
  text: string;
  /** The classes that colour it. */
  scope?: string;
}

const MARKUP = /<span class="([^"]*)">|<\/span>|\n|[^<\n]+/g;
const ESCAPED: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', "#x27": "'" };

/** The same as text, for a view that draws each line by itself. */
export function tokensByLine(lines: string[], language: string): Token[][] {
  const markup = highlight(lines.join("\n"), language);
  if (!markup) return lines.map((text) => [{ text }]);
  const tokens: Token[][] = [[]];
  const scopes: string[] = [];
  for (const [part, scope] of markup.matchAll(MARKUP)) {
    if (scope !== undefined) scopes.push(scope);
    else if (part === "</span>") scopes.pop();
    else if (part === "\n") tokens.push([]);
    else {
      const text = part.replace(/&(.+?);/g, (_, name: string) => ESCAPED[name]!);
      tokens.at(-1)!.push({ text, scope: scopes.at(-1) });
    }
  }
  return tokens;
}
