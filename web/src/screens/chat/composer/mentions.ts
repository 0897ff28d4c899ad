// `@file` and `$skill`: finding one in a message, and what it may become.

import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { call } from "../../../gateway/connection";
import type { Completion as Mention } from "../../../gateway/protocol";
import { coalesced } from "../../../state/reconcile";
import type { Completion } from "./commands";

const LONGEST = 500; // The gateway takes no more.

export interface Token {
  start: number;
  typed: string;
}

export function tokenAt(text: string, caret: number): Token | undefined {
  const before = text
    .slice(Math.max(0, caret - LONGEST - 1), caret)
    .split(/\s/)
    .at(-1)!;
  const typed = before + text.slice(caret, caret + LONGEST + 1).split(/\s/)[0];
  return /^[@$]/.test(before) && typed.length <= LONGEST
    ? { start: caret - before.length, typed }
    : undefined;
}

export function inserted(text: string, { start, typed }: Token, mention: Mention): Completion {
  const head = `${text.slice(0, start)}${mention.text} `;
  const tail = text.slice(start + typed.length).replace(/^ /, "");
  return { ...mention, text: head + tail, caret: head.length };
}

/** One question is out at a time. Until it is answered, the last answer about the same word stands. */
export function useMentions(sessionKey: string, token?: Token): Mention[] {
  const [found, setFound] = useState<{ token: Token; mentions: Mention[] }>();
  const latest = useRef(token);
  latest.current = token;
  const ask = useMemo(
    () =>
      coalesced(async () => {
        const asked = latest.current;
        if (!asked) return setFound(undefined);
        const mentions = await call("chat.complete", { sessionKey, text: asked.typed }).then(
          ({ completions }) => completions,
          () => [], // The message can be written without them.
        );
        setFound({ token: asked, mentions });
      }),
    [sessionKey],
  );
  useEffect(ask, [token?.start, token?.typed]);
  return token && found && isSameWord(token, found.token) ? found.mentions : [];
}

const isSameWord = (a: Token, b: Token) =>
  a.start === b.start && (a.typed.startsWith(b.typed) || b.typed.startsWith(a.typed));
