// Loaded with the first block of code, as the languages outweigh the rest of the page.

import hljs from "highlight.js/lib/common";

/** Give markup in which highlight.js has escaped all of the text. */
export function highlight(text: string, language: string): string | undefined {
  return hljs.getLanguage(language) && hljs.highlight(text, { language }).value;
}
