// Cutting a long Markdown text into parts that never change as it grows. Only the last part is
// parsed and drawn again, so the end of a long reply streams as cheaply as its start.

const USUAL = 4096;
const LONGEST = 3 * USUAL;
const FENCE = /^ {0,3}(`{3,}|~{3,})(.*)/;

export class Segments {
  #done: string[] = [];
  #source = ""; // The text of the last finished part, by which a changed text is noticed.
  #end = 0;
  #fence = ""; // The line that opened a code block, if the last cut was inside one.

  of(text: string): string[] {
    if (!text.startsWith(this.#source, this.#end - this.#source.length)) {
      [this.#done, this.#source, this.#end, this.#fence] = [[], "", 0, ""];
    }
    while (text.length - this.#end > USUAL) {
      const cut = findCut(text.slice(this.#end, this.#end + LONGEST), this.#fence);
      if (!cut) break;
      this.#source = text.slice(this.#end, this.#end + cut.at);
      this.#done.push(this.#fence + this.#source);
      this.#end += cut.at;
      this.#fence = cut.fence;
    }
    return [...this.#done, this.#fence + text.slice(this.#end)];
  }
}

/** Prefer a blank line between blocks. A text that has none is cut at a line or a word. */
function findCut(text: string, fence: string): { at: number; fence: string } | undefined {
  let at = 0;
  const lines = text.split("\n");
  for (const [number, line] of lines.slice(0, -1).entries()) {
    at += line.length + 1;
    const [, marks, rest] = FENCE.exec(line) ?? [];
    if (marks && !fence) fence = `${line}\n`;
    else if (marks?.startsWith(FENCE.exec(fence)?.[1] ?? "?") && !rest?.trim()) fence = "";
    if (at >= USUAL && !fence && !line.trim() && /^\S/.test(lines[number + 1] ?? "")) {
      return { at, fence };
    }
  }
  if (text.length < LONGEST) return undefined;
  const word = text.lastIndexOf(" ") + 1;
  const character = /[\ud800-\udbff]$/.test(text) ? LONGEST - 1 : LONGEST;
  return { at: at >= USUAL ? at : word >= USUAL ? word : character, fence };
}
