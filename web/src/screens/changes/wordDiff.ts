// The words in which two versions of a line differ.

const WORD = /[\p{L}\p{M}\p{N}_]+|\s+|./gsu;
const MOST_COMPARISONS = 10_000;
const LEAST_SHARE_KEPT = 0.4;

export type Span = [start: number, end: number];

/** Give the spans of each, or nothing if they have too little in common for marks to help. */
export function wordDiff(old: string, now: string): [Span[], Span[]] | undefined {
  const [a, b]: [string[], string[]] = [old.match(WORD) ?? [], now.match(WORD) ?? []];
  const pairs = common(a, b);
  const kept = pairs.reduce((sum, [at]) => sum + a[at]!.trim().length, 0);
  const size = (old + now).replace(/\s/g, "").length;
  if (2 * kept < LEAST_SHARE_KEPT * size) return undefined;
  return [
    spansBut(a, new Set(pairs.map(([at]) => at))),
    spansBut(b, new Set(pairs.map(([, at]) => at))),
  ];
}

/** Give the places of a longest common subsequence. Of long lines, only the ends are compared. */
function common(a: string[], b: string[]): [number, number][] {
  const pairs: [number, number][] = [];
  let [start, endA, endB] = [0, a.length, b.length];
  while (start < endA && a[start] === b[start]) pairs.push([start, start++]);
  while (start < Math.min(endA, endB) && a[endA - 1] === b[endB - 1]) pairs.push([--endA, --endB]);
  const [rows, columns] = [endA - start, endB - start];
  if (rows * columns > MOST_COMPARISONS) return pairs;
  const longest = Array.from({ length: rows + 1 }, () => Array<number>(columns + 1).fill(0));
  const isSame = (i: number, j: number) => a[start + i] === b[start + j];
  const from = (i: number, j: number) => longest[i]![j]!;
  for (let i = rows - 1; i >= 0; i--) {
    for (let j = columns - 1; j >= 0; j--) {
      longest[i]![j] = isSame(i, j)
        ? from(i + 1, j + 1) + 1
        : Math.max(from(i + 1, j), from(i, j + 1));
    }
  }
  for (let [i, j] = [0, 0]; i < rows && j < columns;) {
    if (isSame(i, j)) pairs.push([start + i++, start + j++]);
    else if (from(i + 1, j) >= from(i, j + 1)) i++;
    else j++;
  }
  return pairs;
}

/** Changed words with one character between them are one span. */
function spansBut(words: string[], kept: Set<number>): Span[] {
  const spans: Span[] = [];
  let end = 0;
  words.forEach((word, at) => {
    const [start, last] = [end, spans.at(-1)];
    end += word.length;
    if (kept.has(at)) return;
    if (last && start - last[1] <= 1) last[1] = end;
    else spans.push([start, end]);
  });
  return spans;
}
