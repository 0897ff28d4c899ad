// Control, invisible and direction-changing characters, and every space but the plain one.
const HIDDEN = /((?![\n\t ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])/u;

/** Text in which nothing can hide, for someone who is about to approve it. */
export function Revealed({ text }: { text: string }) {
  return <>{text.split(HIDDEN).map((part, at) => (at % 2 ? <mark>{name(part)}</mark> : part))}</>;
}

const name = (character: string) =>
  `U+${character.codePointAt(0)!.toString(16).toUpperCase().padStart(4, "0")}`;
