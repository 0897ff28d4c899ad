// The commands are held to the same examples, by tests/test_shown.py.

import { expect, test } from "vitest";
import { Diff } from "../src/content/Diff";
import { Revealed } from "../src/content/Revealed";
import { rounded } from "../src/screens/usage/tokens";
import { draw, texts } from "./kit";
import { diffs, hiding, plain, tokens } from "./shown.json";

test.each(tokens as [number, string][])("%d tokens are %s", (count, words) => {
  expect(rounded(count)).toBe(words);
});

test.each([...plain, ...hiding])("only what hides is marked in %j", async (text) => {
  const shown = await draw(<Revealed text={text} />);

  expect(shown.textContent === text).toBe(plain.includes(text));
});

test.each(diffs as [string, boolean, string][])("the endings of %j", async (diff, crlf, lines) => {
  const shown = await draw(<Diff change={{ path: "a", kind: "update", diff }} />);

  expect(texts(shown, "figcaption span").includes("CRLF")).toBe(crlf);
  const runs = [...shown.querySelectorAll("pre > span")].map((run) => `${run.textContent}\n`);
  expect(runs.join("")).toBe(lines);
});
