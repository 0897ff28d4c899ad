import { render } from "preact";
import { expect, onTestFinished, test, vi } from "vitest";
import { recallImage } from "../src/gateway/imageStore";
import type { Question } from "../src/gateway/protocol";
import { recall, remembered } from "../src/gateway/storage";
import { Composer } from "../src/screens/chat/composer/Composer";
import { addToDraft, forgetStaleDrafts } from "../src/screens/chat/composer/draft";
import { Notes } from "../src/screens/chat/notes";
import { RequestCard } from "../src/screens/inbox/RequestCard";
import { draw, emit, range, ScriptedSocket, sent, serve, settle, texts } from "./kit";

vi.stubGlobal("createImageBitmap", async () => ({ close() {} })); // Only a browser decodes.

const gif = (size = 6) => new File(["GIF89a".padEnd(size)], "a.png", { type: "image/png" });

async function composer(hostId = "gateway:local") {
  const props = { sessionKey: "k", cwd: "/p", running: false, locked: false, reachable: true };
  const rest = {
    notes: new Notes(() => undefined),
    onSent() {},
    onChangeFolder() {},
    onDelete() {},
  };
  const root = await draw(<Composer hostId={hostId} {...props} {...rest} />);
  const box = root.querySelector("textarea")!;
  const fire = async (event: Event) => {
    box.dispatchEvent(event);
    await settle();
  };
  return {
    root,
    box,
    type: (value: string) => ((box.value = value), fire(new Event("input"))),
    press: (key: string) => fire(new KeyboardEvent("keydown", { key })),
    async paste(...files: File[]) {
      const before = root.innerHTML;
      await fire(Object.assign(new Event("paste"), { clipboardData: { files } }));
      await vi.waitUntil(() => root.innerHTML !== before);
      await settle();
    },
  };
}

test("Enter sends a last word as it was typed, and Tab or the arrows choose another", async () => {
  serve({
    "chat.complete": () => ({ completions: [{ text: "$imagegen", label: "$imagegen" }] }),
    "chat.send": () => ({}),
  });
  const { box, type, press } = await composer();

  for (const keys of [["Enter"], ["Tab", "Enter"], ["ArrowDown", "Enter", "Enter"]]) {
    await type("echo $i");
    await settle();
    for (const key of keys) await press(key);
  }

  const messages = sent("chat.send").map(({ message }) => message.trim());
  expect([messages, box.value]).toEqual([["echo $i", "echo $imagegen", "echo $imagegen"], ""]);
});

test("an image outlasts its view, goes with its true type, and is then forgotten", async () => {
  serve({ "chat.send": () => ({}) });
  const first = await composer();
  await first.paste(gif());
  const [{ id }] = JSON.parse(recall("draft.k")!).images;
  render(null, first.root);

  await (await composer()).press("Enter");

  const attachments = [{ mimeType: "image/gif", content: btoa("GIF89a") }];
  expect(sent("chat.send")).toMatchObject([{ attachments }]);
  expect([remembered("draft."), await recallImage(id)]).toEqual([[], undefined]);
});

test.each([
  ["20 images at most", range(20).map(() => gif())],
  ["12 MiB in all", [gif(12 * 2 ** 20)]],
  ["b.png is not a PNG", [new File(["<svg/>"], "b.png", { type: "image/png" })]],
])("an image is refused as it is attached: %s", async (words, files) => {
  const { root, paste } = await composer("node:a");
  await paste(gif());

  await paste(...files);

  expect(texts(root, "[role=alert]")).toEqual([expect.stringContaining(words)]);
  expect(root.querySelectorAll(".attached button")).toHaveLength(1);
});

test("a draft goes with its chat, even one that was deleted while the page was closed", async () => {
  for (const place of ["earlier", "now", "kept", "a session"]) addToDraft(place, "Hello");
  onTestFinished(forgetStaleDrafts());
  const socket = ScriptedSocket.latest;
  const id = String(socket.calls.findIndex(([, params]) => Object(params).key === "earlier") + 1);

  socket.deliver({ type: "res", id, error: { details: { reason: "NOT_FOUND" } } });
  emit("sessions.changed", { sessionKey: "now", deleted: true });
  emit("sessions.changed", { sessionKey: "kept" });
  await settle();

  expect(remembered("draft.").toSorted()).toEqual(["a session", "kept"]);
});

test("half an answer is kept until its question is settled, but no secret is", async () => {
  onTestFinished(forgetStaleDrafts());
  const options = [{ label: "Red" }, { label: "Blue" }];
  const questions = [{ options }, { options, freeText: true }, { freeText: true, secret: true }];
  const request = { type: "question", id: "q", request: { title: "", questions } } as Question;
  const show = async () => {
    const root = await draw(<RequestCard request={request} />);
    return { root, fields: [...root.querySelectorAll("input")] };
  };
  const { root, fields } = await show();
  for (const [at, given] of [
    [1, { checked: true }],
    [4, { value: "Gre" }],
    [5, { value: "hunter2" }],
  ] as const) {
    Object.assign(fields[at]!, given);
    fields[at]!.dispatchEvent(new Event("input", { bubbles: true }));
  }
  render(null, root);

  const again = (await show()).fields;

  const values = again.map((field) => (field.type === "radio" ? field.checked : field.value));
  expect(values).toEqual([false, true, false, false, "Gre", ""]);
  expect(again[2]!.required).toBe(false);
  emit("question.resolved", { id: "q" });
  expect(remembered("answer.")).toEqual([]);
});
