import { expect, test } from "vitest";
import type { DiffLine } from "../src/gateway/protocol";
import { Changeset } from "../src/screens/changes/changeset";
import { Comments } from "../src/screens/changes/comments";
import { piecesOf } from "../src/screens/changes/marking";
import { factsOf } from "../src/screens/changes/words";
import { emit, following, range, sent, serve, settle } from "./kit";

const KINDS = { "+": "added", "-": "removed", " ": "context" } as const;

/** Give each line with its changed words in brackets. */
function marked(path: string, ...unified: string[]) {
  const lines = unified.map((line) => ({ kind: KINDS[line[0] as "+"], text: line.slice(1) }));
  const pieces = piecesOf(lines, path);
  return lines.map((line) =>
    pieces
      .get(line)!
      .map(({ text, changed }) => (changed ? `[${text}]` : text))
      .join("")
      .replaceAll("][", ""),
  );
}

test("the words that changed are marked, in lines that are alike", () => {
  expect(
    marked("a.py", "-f(a, 'b &amp; <c>', 1)\r", "+import os", "+f(x, 'b &amp; <c>', 22)\r", " "),
  ).toEqual(["f([a], 'b &amp; <c>', [1])", "import os", "f([x], 'b &amp; <c>', [22])", ""]);
  expect(marked("constructor", "-one two", "+three four")).toEqual(["one two", "three four"]);
  expect(marked("a", "-x", "+x  ")).toEqual(["x", "x[  ]"]);
});

test("a string is highlighted across lines", () => {
  const lines = ['"""', "if", '"""', "if"].map((text): DiffLine => ({ kind: "added", text }));
  const scopes = [...piecesOf(lines, "src/a.py").values()].map(([first]) => first?.scope);
  expect(scopes).toEqual(["hljs-string", "hljs-string", "hljs-string", "hljs-keyword"]);
});

test("what a diff's lines cannot show is said", () => {
  const file = { path: "b", status: "modified", added: 0, removed: 0 } as const;
  expect(factsOf({ ...file, oldPath: "a", oldMode: "file", mode: "executable" })).toEqual([
    "Renamed from a, with the same content.",
    "It was a plain file, and is now an executable file.",
  ]);
  expect(factsOf({ ...file, binary: true })).toEqual(["It is binary, so it has no lines to show."]);
  expect(factsOf(file)).toEqual(["It is empty."]);
});

test("a comment keeps to its text, and outlasts a send during which it was edited", () => {
  const comments = new Comments("chat");
  const line: DiffLine = { kind: "removed", text: "old", old: 3 };
  comments.begin("a", line);
  const { id } = comments.on("a", line)!;
  comments.edit(id, "Why?");
  expect(comments.on("a", { ...line, text: "other" })).toBeUndefined();
  expect(new Comments("chat").asMessage()).toEqual(comments.asMessage());
  expect(comments.asMessage().message).toContain("a, removed line 3:\n> old\n\nWhy?");
  const going = comments.written.value;
  comments.edit(id, "Why not?");
  comments.remove(going);
  expect(comments.written.value).toHaveLength(1);
});

test("a busy turn is followed with few questions", async () => {
  serve({ "chat.changes": () => ({ files: [] }) });
  await following(new Changeset({ sessionKey: "busy" }));
  for (const _ of range(50)) emit("chat.item", { sessionKey: "busy", message: { role: "tool" } });
  await settle(10_000);
  expect(sent("chat.changes").filter(({ sessionKey }) => sessionKey === "busy")).toHaveLength(3);
});
