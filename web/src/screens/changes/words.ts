// How changes are put into words.

import type { ChangedFile, Changes, ChangingTurn } from "../../gateway/protocol";

export const STATUSES = {
  added: "Added",
  modified: "Modified",
  deleted: "Deleted",
  renamed: "Renamed",
};

const MODES = {
  file: "a plain file",
  executable: "an executable file",
  link: "a symbolic link",
  repository: "a repository of its own",
};

const OMISSIONS = {
  large: "has over 20 MiB",
  repository: "is a repository of its own",
  unreadable: "cannot be read",
  ignored: "was there before, but ignored",
};

const LONGEST_PROMPT = 60;

/** Say what a file's lines do not show. */
export function factsOf({ oldPath, binary, mode, oldMode, added, removed }: ChangedFile): string[] {
  const hasLines = binary || added + removed > 0;
  return [
    oldPath && `Renamed from ${oldPath}${hasLines ? "" : ", with the same content"}.`,
    mode && oldMode && `It was ${MODES[oldMode]}, and is now ${MODES[mode]}.`,
    mode && !oldMode && `It is ${MODES[mode]}.`,
    mode === "link" && "Its line is where it points.",
    binary && "It is binary, so it has no lines to show.",
    !hasLines && !oldPath && !oldMode && "It is empty.",
  ].filter((fact) => typeof fact === "string");
}

export const omissionsOf = ({ leftOut = [] }: Changes) =>
  leftOut.map(({ path, why }) => `${path} ${OMISSIONS[why]}.`);

export function turnName({ isRestore, prompt = "" }: ChangingTurn): string {
  const letters = [...prompt.replace(/\s+/g, " ").trim()];
  if (isRestore || !letters.length) return isRestore ? "An undo" : "A turn with no message";
  return letters.slice(0, LONGEST_PROMPT).join("") + (letters.length > LONGEST_PROMPT ? "…" : "");
}
