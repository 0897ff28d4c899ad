// What is being written in a chat, in reply to a session, or in answer to a question.
// Storage has the only copy, so a change that lands after its view has gone is not lost.

import { signal } from "@preact/signals";
import { call, on, status } from "../../../gateway/connection";
import { forgetImage } from "../../../gateway/imageStore";
import type { Refusal } from "../../../gateway/socket";
import { randomId, recall, remember, remembered } from "../../../gateway/storage";
import { together } from "../../../state/reconcile";
import type { Attached } from "./images";

export type Way = "send" | "steer" | "queue";

/** Its `key` changes only with its content, so sending it again after a failure repeats nothing. */
interface Draft {
  text: string;
  images: Attached[];
  key: string;
  /** How it went out, if the answer was lost. It must go the same way again. */
  unheard?: Way;
}

const DRAFT = "draft.";
export const ANSWER = "answer.";
export const COMMENTS = "comments.";

const changes = signal(0);

const blank = (): Draft => ({ text: "", images: [], key: randomId() });
const stored = (place: string): Draft => ({
  ...blank(),
  ...JSON.parse(recall(DRAFT + place) ?? "{}"),
});
const without = (images: Attached[], others: Attached[]) =>
  images.filter(({ id }) => !others.some((other) => other.id === id));

function update(place: string, change: (old: Draft) => Draft) {
  const old = stored(place);
  const now = change(old);
  remember(DRAFT + place, now.text || now.images.length ? JSON.stringify(now) : undefined);
  for (const { id } of without(old.images, now.images)) forgetImage(id);
  changes.value++;
}

const edit = (place: string, change: (old: Draft) => Partial<Draft>) =>
  update(place, (old) => ({ ...old, ...change(old), key: randomId(), unheard: undefined }));

export const joined = (first: string, second: string) => (first ? `${first}\n\n${second}` : second);

/** Leave text in the message box of a chat that is not in view. */
export const addToDraft = (sessionKey: string, text: string) =>
  edit(sessionKey, (old) => ({ text: joined(old.text, text) }));

/** `place` is a chat's key or, with a space in it, names a session. */
export function useDraft(place: string) {
  void changes.value; // Reading it draws the view again after each.
  return {
    draft: stored(place),
    edit: (change: (old: Draft) => Partial<Draft>) => edit(place, change),
    markUnheard: (sent: Draft, unheard: Draft["unheard"]) =>
      update(place, (now) => (now.key === sent.key ? { ...now, unheard } : now)),
    clear: (sent: Draft) =>
      edit(place, ({ text, images }) => ({
        text: text.startsWith(sent.text) ? text.slice(sent.text.length) : text,
        images: without(images, sent.images),
      })),
  };
}

/** Keep nothing for a chat that is deleted or a question that is settled, even in our absence. */
export function forgetStaleDrafts(): () => void {
  return together(
    on("sessions.changed", ({ sessionKey, deleted }) => deleted && forget(sessionKey)),
    on("question.resolved", ({ id }) => remember(ANSWER + id, undefined)),
    // What cannot be asked now is asked after the next connection.
    status.subscribe((now) => now === "online" && void sweep().catch(() => {})),
  );
}

function forget(sessionKey: string) {
  update(sessionKey, blank);
  remember(COMMENTS + sessionKey, undefined);
}

async function sweep() {
  for (const key of [DRAFT, COMMENTS].flatMap(remembered).filter((place) => !place.includes(" "))) {
    call("sessions.get", { key }).catch(
      ({ reason }: Refusal) => reason === "NOT_FOUND" && forget(key),
    );
  }
  const answered = remembered(ANSWER);
  if (!answered.length) return;
  const waiting = (await call("question.list")).questions.map(({ id }) => id);
  for (const id of answered) if (!waiting.includes(id)) remember(ANSWER + id, undefined);
}
