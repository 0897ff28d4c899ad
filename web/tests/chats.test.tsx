import { expect, test } from "vitest";
import type { Chat, Message } from "../src/gateway/protocol";
import { Conversation, textOf } from "../src/screens/chat/conversation";
import { ChatListing } from "../src/screens/chats/listing";
import { Inbox } from "../src/screens/inbox/Inbox";
import { followShell } from "../src/state/shell";
import { draw, emit, following, range, sent, serve, settle } from "./kit";

const message = (id: string, text: string) => ({ id, content: [{ text }] }) as Message;

test("each event applies once, though it came before the history that has some of them", async () => {
  let arrive = () => {};
  const history = { messages: [message("m", "One two")], seq: 2, runId: "r" };
  serve({ "chat.history": () => new Promise((resolve) => (arrive = () => resolve(history))) });
  const chat = await following(new Conversation("k"));
  const delta = { sessionKey: "k", runId: "r", state: "delta", messageId: "m" } as const;

  emit("chat", { ...delta, seq: 2, deltaText: " two" });
  emit("chat", { ...delta, seq: 3, deltaText: " three" });
  arrive();
  emit("chat", { ...delta, sessionKey: "another", seq: 4, deltaText: " stray" });
  emit("chat.item", { sessionKey: "k", seq: 4, messageId: "n", message: message("n", "Next") });
  emit("chat", { sessionKey: "k", seq: 5, runId: "c", state: "final", command: "/codex status" });
  await settle();

  const shown = chat.groups.value!.flatMap(({ messages }) => messages.map((m) => textOf(m.value)));
  expect([shown, chat.runId.value]).toEqual([["One two three", "Next"], "r"]);
});

test("a deep list of chats stays fresh for the price of its first page and one chat", async () => {
  const all = range(230).map((n) => ({ key: String(n) }) as Chat);
  serve({
    "sessions.list": ({ offset = 0, limit = 0 }) => ({
      sessions: all.slice(offset, offset + limit),
      hasMore: offset + limit < all.length,
    }),
    "sessions.get": ({ key }) => all[Number(key)]!,
  });
  const listing = await following(new ChatListing({}));
  for (const _ of range(3)) await listing.more();

  all[228]!.label = "Renamed";
  all[229]!.hidden = true;
  emit("sessions.changed", { sessionKey: "228" });
  emit("sessions.changed", { sessionKey: "229" });
  await settle();

  expect(listing.loaded.value).toEqual({ sessions: all.slice(0, 229), hasMore: false });
  expect(sent("sessions.list").map(({ offset }) => offset)).toEqual([0, 100, 200, 0, 0]);
});

test("a card that slides under the finger cannot be approved at once", async () => {
  const request = { title: "Run it?", sessionKey: "k", allowedDecisions: ["allow-once" as const] };
  const waiting = range(2).map((n) => ({ type: "approval" as const, id: `${n}`, request }));
  serve({ "plugin.approval.list": () => waiting, "question.list": () => ({ questions: [] }) });
  await following({ follow: followShell });
  const inbox = await draw(<Inbox />);
  const disabled = () =>
    [...inbox.querySelectorAll(".card button")].map((b) => b.matches(":disabled"));
  expect(disabled()).toEqual([false, false]);

  emit("plugin.approval.resolved", { id: waiting.shift()!.id });

  await settle(700);
  expect(disabled()).toEqual([true]);
  await settle(200);
  expect(disabled()).toEqual([false]);
});
