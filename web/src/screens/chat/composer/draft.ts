// What is being written in a chat, or in reply to a session.

import { useLayoutEffect, useState } from "preact/hooks";
import { randomId, recall, remember } from "../../../gateway/storage";

export type Way = "send" | "steer" | "queue";

/** Its `key` changes only with its content, so sending it again after a failure repeats nothing. */
interface Draft {
  text: string;
  images: string[];
  key: string;
  /** How it went out, if the answer was lost. It must go the same way again. */
  unheard?: Way;
}

const nameOf = (place: string) => `draft.${place}`;
const blank = (): Draft => ({ text: "", images: [], key: randomId() });
const stored = (name: string): Draft => ({ ...blank(), ...JSON.parse(recall(name) ?? "{}") });

export const joined = (first: string, second: string) => (first ? `${first}\n\n${second}` : second);

/** Leave text in the message box of a chat that is not in view. */
export function addToDraft(sessionKey: string, text: string) {
  const name = nameOf(sessionKey);
  remember(name, JSON.stringify({ ...blank(), text: joined(stored(name).text, text) }));
}

export function useDraft(place: string) {
  const name = nameOf(place);
  const [draft, setDraft] = useState(() => stored(name));
  // Images would soon fill the browser's storage, so only the text outlasts a reload.
  useLayoutEffect(() => {
    remember(name, draft.text ? JSON.stringify({ ...draft, images: undefined }) : undefined);
  }, [draft]);
  return {
    draft,
    edit: (change: (old: Draft) => Partial<Draft>) =>
      setDraft((old) => ({ ...old, ...change(old), key: randomId(), unheard: undefined })),
    markUnheard: (sent: Draft, unheard: Draft["unheard"]) =>
      setDraft((now) => (now.key === sent.key ? { ...now, unheard } : now)),
    clear(sent: Draft) {
      if (recall(name)?.includes(sent.key)) remember(name, undefined); // Even if we have left.
      setDraft((now) => {
        const typedOn = now.text.startsWith(sent.text)
          ? now.text.slice(sent.text.length)
          : now.text;
        return { ...blank(), text: typedOn, images: now.images.slice(sent.images.length) };
      });
    },
  };
}
