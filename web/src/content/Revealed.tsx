// Control, invisible and direction-changing characters, and every space but the plain one.
const HIDDEN = /(?![\n\t ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/u;
// Such a character hides nothing as part of an emoji, or as a joiner in Arabic or Indic writing.
const MEANT =
  /\p{Extended_Pictographic}[\ufe0e\ufe0f]|[\u0620-\u0dff][\u200c\u200d](?=[\u0620-\u0dff])/u;
// Safari knows the list of whole emoji only from 17. Before that, their joiners are shown too.
const [EMOJI, FLAGS] = "unicodeSets" in RegExp.prototype ? ["\\p{RGI_Emoji}|", "gv"] : ["", "gu"];
const EITHER = new RegExp(`${EMOJI}${MEANT.source}|(${HIDDEN.source})`, FLAGS);

/** Text in which nothing can hide, for someone who is about to approve it. */
export function Revealed({ text }: { text: string }) {
  const parts = [];
  let from = 0;
  // Looking for emoji is slow, and most text has no need of it.
  for (const { 1: hidden, index } of HIDDEN.test(text) ? text.matchAll(EITHER) : []) {
    if (!hidden) continue;
    parts.push(text.slice(from, index), <mark>{name(hidden)}</mark>);
    from = index + hidden.length;
  }
  return <>{[...parts, text.slice(from)]}</>;
}

const name = (character: string) =>
  `U+${character.codePointAt(0)!.toString(16).toUpperCase().padStart(4, "0")}`;
