// The answers to the commands that were sent from this view. The gateway does not keep them.

import { signal } from "@preact/signals";
import { call } from "../../gateway/connection";
import type { RunUpdate, SendMessage } from "../../gateway/protocol";
import { chatPath, go } from "../../state/route";

const ANSWER_LOST = "The gateway had this already, and its answer was lost with the connection.";

export interface Note {
  typed: string;
  text: string;
  refused: boolean;
  /** The id of the message that it follows. */
  after?: string;
}

export class Notes {
  readonly all = signal<Note[]>([]);
  #awaited = new Map<string, { typed: string; onAnswer: (refused: boolean) => void }>();

  constructor(private readonly lastMessageId: () => string | undefined) {}

  /** `onTaken` always comes before `onAnswer`, whichever frame the gateway sends first. */
  async send(command: SendMessage, onTaken: () => void, onAnswer: (refused: boolean) => void) {
    const { idempotencyKey: runId, message: typed } = command;
    const answer = new Promise<boolean>((resolve) => {
      this.#awaited.set(runId, { typed, onAnswer: resolve });
    });
    const { status, finished } = await call("chat.send", command);
    if (status === "in_flight" && finished) this.#add(runId, ANSWER_LOST, false);
    onTaken();
    void answer.then(onAnswer);
  }

  receive({ runId, message, reason, openedKey }: RunUpdate) {
    if (!this.#awaited.has(runId)) return; // Another page or a terminal asked.
    this.#add(runId, message?.content[0]?.text ?? "", !!reason);
    if (openedKey) go(chatPath(openedKey));
  }

  #add(runId: string, text: string, refused: boolean) {
    const sent = this.#awaited.get(runId);
    if (!sent) return;
    this.#awaited.delete(runId);
    const note = { typed: sent.typed.trim(), text, refused, after: this.lastMessageId() };
    this.all.value = [...this.all.peek(), note];
    sent.onAnswer(refused);
  }
}
