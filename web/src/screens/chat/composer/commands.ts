// Slash commands: telling one from a message, and what a half-typed one may become.

import type { SlashCommand } from "../../../gateway/protocol";

export interface Completion {
  /** The whole message, once this is taken. */
  text: string;
  label: string;
  command?: SlashCommand;
  detail?: string;
  /** Where the caret goes, if not to the end. */
  caret?: number;
}

/** The gateway has the last word, as only it can tell `/tmp` from a misspelt command. */
export const looksLikeCommand = (text: string) => /^\s*\/(\p{L}[^\s/\\.]*\.?)?(?!\S)/u.test(text);

export function completions(commands: SlashCommand[], text: string): Completion[] {
  if (!text.startsWith("/") || text.includes("\n")) return [];
  const typed = text.toLowerCase().replace(/ +/g, " ");
  const begun = commands.find(({ name }) => typed.startsWith(`${name} `));
  if (begun) return choicesOf(begun, typed);
  return commands
    .filter(({ name }) => name.startsWith(typed) || name.startsWith(`/codex ${typed.slice(1)}`))
    .map((command) => ({
      text: command.arguments ? `${command.name} ` : command.name,
      label: command.name,
      command,
    }));
}

/** Offer the words of those positions that come after the last one filled. */
function choicesOf(command: SlashCommand, typed: string): Completion[] {
  const words = typed.split(" ");
  const partial = words.pop()!;
  const positions = command.arguments.split(" ").map((part) => part.split(/[[\]|]/));
  const filled = positions.findIndex((position) => position.includes(words.at(-1)!));
  return positions
    .slice(filled + 1)
    .flat()
    .filter((word) => command.choices?.includes(word) && word.startsWith(partial))
    .map((word) => ({ text: [...words, word].join(" "), label: word }));
}
