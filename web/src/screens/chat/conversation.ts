// One chat: its history, and each event applied to it exactly once.

import { batch, signal, type Signal } from "@preact/signals";
import { call, on, status } from "../../gateway/connection";
import type { Chat, ChatChange, ItemUpdate, Message, RunUpdate } from "../../gateway/protocol";
import { Refusal } from "../../gateway/socket";
import { coalesced, poll, problemOf, reconcile, together } from "../../state/reconcile";
import { Notes } from "./notes";

const PAGE = 50;
const PER_GROUP = 25;
const HANDED_BACK_POLL_MS = 2000;

type Update = RunUpdate | ItemUpdate;

/** Each message is a signal of its own, so a delta redraws that message and nothing else. */
export interface Group {
  key: string;
  messages: Signal<Message>[];
}

export const textOf = (message: Message) => message.content.find((part) => part.text)?.text ?? "";

export class Conversation {
  readonly chat = signal<Chat | undefined>(undefined);
  readonly groups = signal<Group[] | undefined>(undefined);
  readonly hasOlder = signal(false);
  readonly runId = signal<string | undefined>(undefined);
  readonly problem = signal<string | undefined>(undefined);
  /** The reason why the last run failed, if it did so in view. */
  readonly failure = signal<string | undefined>(undefined);
  readonly gone = signal(false);
  readonly notes = new Notes(() => this.#lastMessageId());
  #byId = new Map<string, Signal<Message>>();
  #queue: Update[] = [];
  #seq: number | undefined; // Unset while a history is awaited, which the queue then follows.
  #paging = false;

  constructor(readonly key: string) {}

  follow(): () => void {
    return together(
      status.subscribe((now) => now !== "online" && this.#loseTrack()),
      reconcile(() => (this.#seq === undefined ? this.#reload() : this.#refreshChat())),
      on("chat", this.#receive),
      on("chat.item", this.#receive),
      on("sessions.changed", this.#changed),
      on("node.changed", this.#refreshChat),
      // Turns that are taken in a terminal are fetched only when someone asks for the chat.
      poll(async () => this.chat.peek()?.handedBack && this.#refreshChat(), HANDED_BACK_POLL_MS),
    );
  }

  async loadOlder() {
    if (!this.hasOlder.peek() || this.#paging) return;
    this.#paging = true;
    try {
      const params = { sessionKey: this.key, limit: PAGE, offset: this.#byId.size };
      const first = this.groups.peek()?.[0];
      const { messages, hasMore } = await call("chat.history", params);
      this.#paging = false;
      if (first?.key !== this.groups.peek()?.[0]?.key) return; // It was cleared or loaded afresh.
      const older = this.#grouped(messages.filter(({ id }) => !this.#byId.has(id)));
      batch(() => {
        this.groups.value = [...older, ...(this.groups.peek() ?? [])];
        this.hasOlder.value = hasMore;
      });
    } catch (error) {
      this.#paging = false;
      this.problem.value = problemOf(error);
    }
  }

  #changed = ({ sessionKey, cleared, deleted }: ChatChange) => {
    if (sessionKey !== this.key) return;
    if (deleted) this.gone.value = true;
    else if (cleared) this.#clear();
    else this.#refreshChat();
  };

  #clear() {
    this.#loseTrack();
    this.#byId.clear();
    batch(() => {
      this.groups.value = [];
      this.notes.all.value = [];
      this.hasOlder.value = false;
    });
    this.#reload();
  }

  #lastMessageId() {
    this.#flush();
    const last = this.groups.peek()?.at(-1)?.messages.at(-1)?.peek();
    return last?.mirrored ? undefined : last?.id; // The mirror may not be shown.
  }

  #fail(error: unknown) {
    if (error instanceof Refusal && error.reason === "NOT_FOUND") this.gone.value = true;
    else this.problem.value = problemOf(error);
  }

  #loseTrack() {
    this.#flush();
    this.#seq = undefined;
  }

  #reload = coalesced(async () => {
    this.#refreshChat();
    try {
      const history = await call("chat.history", { sessionKey: this.key, limit: PAGE });
      this.#byId.clear();
      this.#seq = history.seq;
      batch(() => {
        this.groups.value = this.#grouped(history.messages);
        this.hasOlder.value = history.hasMore;
        this.runId.value = history.runId;
        this.problem.value = undefined;
        this.#flush();
      });
    } catch (error) {
      this.#fail(error);
    }
  });

  #refreshChat = coalesced(async () => {
    try {
      this.chat.value = await call("sessions.get", { key: this.key });
    } catch (error) {
      this.#fail(error);
    }
  });

  #receive = (update: Update) => {
    if (update.sessionKey !== this.key) return;
    // A command's answer is no part of the history, and ends no turn.
    if ("command" in update) return this.notes.receive(update);
    this.#queue.push(update);
    if (this.#queue.length === 1) requestAnimationFrame(() => this.#flush());
  };

  #flush() {
    const since = this.#seq;
    if (since === undefined) return;
    batch(() =>
      this.#queue.splice(0).forEach((update) => update.seq > since && this.#apply(update)),
    );
  }

  #apply(update: Update) {
    const { messageId, deltaText, message } = update;
    const existing = this.#byId.get(messageId ?? "");
    if (existing && deltaText) {
      const text = textOf(existing.peek()) + deltaText;
      existing.value = { ...existing.peek(), content: [{ type: "text", text }] };
    } else if ("state" in update) {
      const { state, runId, tokens, reason } = update;
      this.failure.value = reason;
      this.runId.value = state === "status" || state === "delta" ? runId : undefined;
      const chat = this.chat.peek();
      if (chat && tokens) this.chat.value = { ...chat, tokens };
    } else if (existing && message) {
      existing.value = message;
    } else if (message) {
      this.#append(message);
    }
  }

  #append(message: Message) {
    const groups = this.groups.peek() ?? [];
    const last = groups.at(-1);
    const mirrored = last?.messages[0]?.peek().mirrored;
    this.groups.value =
      last && last.messages.length < PER_GROUP && !mirrored
        ? groups.with(-1, { ...last, messages: [...last.messages, this.#track(message)] })
        : [...groups, ...this.#grouped([message])];
  }

  /** The mirror and the branch never share a group, so the line between them is between groups. */
  #grouped(messages: Message[]): Group[] {
    const groups: Group[] = [];
    messages.forEach((message, at) => {
      const last = groups.at(-1);
      if (
        last &&
        last.messages.length < PER_GROUP &&
        message.mirrored === messages[at - 1]?.mirrored
      ) {
        last.messages.push(this.#track(message));
      } else {
        groups.push({ key: message.id, messages: [this.#track(message)] });
      }
    });
    return groups;
  }

  #track(message: Message): Signal<Message> {
    const tracked = signal(message);
    this.#byId.set(message.id, tracked);
    return tracked;
  }
}
