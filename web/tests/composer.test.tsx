import { expect, test } from "vitest";
import { Keys } from "../src/app/Keys";
import type { SlashCommand } from "../src/gateway/protocol";
import { completions, looksLikeCommand } from "../src/screens/chat/composer/commands";
import { Composer } from "../src/screens/chat/composer/Composer";
import { inserted, tokenAt } from "../src/screens/chat/composer/mentions";
import { Notes } from "../src/screens/chat/notes";
import { draw, sent, serve, settle } from "./kit";

const COMMANDS = [
  { name: "/new", arguments: "" },
  { name: "/codex status", arguments: "" },
  { name: "/codex fast", arguments: "[on|off] [now]", choices: ["on", "off", "now"] },
  { name: "/model", arguments: "[name]" },
].map((command) => ({ ...command, help: "" }) as SlashCommand);

test.each([
  ["/", ["/new", "/codex status", "/codex fast ", "/model "]],
  ["/ST", ["/codex status"]],
  ["/codex  fast o", ["/codex fast on", "/codex fast off"]],
  ["/codex fast on ", ["/codex fast on now"]],
  ["/model ", []],
  ["/n\n", []],
  ["new", []],
])("%j completes to %j", (typed, expected) => {
  expect(completions(COMMANDS, typed).map(({ text }) => text)).toEqual(expected);
});

test("a path is not taken for a command", () => {
  const typed = ["/", " /new", "/tmp is full", "/etc/hosts", "/a.py", "/2", "a /new"];

  expect(typed.filter(looksLikeCommand)).toEqual(["/", " /new", "/tmp is full"]);
});

test("a mention replaces the whole word at the caret", () => {
  const text = "Read @parser now";

  const done = inserted(text, tokenAt(text, 8)!, { text: "a.py", label: "a.py" });

  expect(done).toMatchObject({ text: "Read a.py now", caret: 10 });
  expect([tokenAt(text, 5), tokenAt("a@b", 3), tokenAt(`@${"x".repeat(500)}`, 1)]).toEqual([
    undefined,
    undefined,
    undefined,
  ]);
});

test("the Enter that confirms an input method's word neither sends nor completes", async () => {
  serve({ "commands.list": () => ({ commands: COMMANDS }) });
  const notes = new Notes(() => undefined);
  const props = { sessionKey: "k", running: false, locked: false, reachable: true, notes };
  const page = await draw([
    <Composer
      hostId="gateway:local"
      cwd="/p"
      onChangeFolder={() => {}}
      onDelete={() => {}}
      {...props}
      onSent={() => {}}
    />,
    <Keys />,
  ]);
  const box = page.querySelector("textarea")!;
  const enter = async (text: string, how: KeyboardEventInit) => {
    box.value = text;
    box.dispatchEvent(new Event("input"));
    await settle();
    box.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", bubbles: true, ...how }));
    await settle();
    return box.value;
  };

  // The second is Safari's way.
  for (const how of [{ isComposing: true }, { keyCode: 229 }]) {
    expect([await enter("にほん", how), await enter("/st", how)]).toEqual(["にほん", "/st"]);
  }
  expect(await enter("/st", {})).toBe("/codex status");
  await enter("日本", {});

  expect(sent("chat.send").map(({ message }) => message)).toEqual(["日本"]);
});
