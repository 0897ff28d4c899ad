import { expect, test } from "vitest";
import type { Transcript } from "../src/gateway/protocol";
import { asPage, extended, type Page } from "../src/screens/transcript/pages";

/** Items are given oldest first. An id's letter is its turn, and any text follows a colon. */
function read(items: string, statuses: Record<string, string>): Transcript {
  const parts = items.split(" ").map((item) => item.split(":"));
  return {
    items: parts.map(([id, text]) => ({ id, turnId: id![0], text })).toReversed(),
    turns: Object.entries(statuses).map(([id, status]) => ({ id, status })),
  } as Transcript;
}

const ids = (pages: Page[]) => pages.map(({ items }) => items.map(({ id }) => id).join(" "));
const endings = (pages: Page[]) =>
  Object.fromEntries(
    pages.flatMap((page) => [...page.endings].map(([id, turn]) => [id, turn.status])),
  );

test("a turn ends at its last item, unless it goes on in a newer page", () => {
  const both = read("a1 a2 b1", { a: "failed", b: "interrupted" });

  expect(endings([asPage(both)])).toEqual({ a2: "failed", b1: "unfinished" });
  expect(endings([asPage(both, "cursor", "b")])).toEqual({ a2: "failed" });
});

test("an overlapping read updates items, moves the ending and adds only what is new", () => {
  const old = [asPage(read("a1", { a: "completed" })), asPage(read("b1 b2", { b: "inProgress" }))];

  const now = extended(old, read("b2:edited b3 c1", { b: "completed", c: "inProgress" }));

  expect(ids(now)).toEqual(["a1", "b1 b2", "b3 c1"]);
  expect(endings(now)).toEqual({ a1: "completed", b3: "completed", c1: "unfinished" });
  expect([now[0] === old[0], now[1]!.items[1]!.text]).toEqual([true, "edited"]);
});

test("a read that reaches further back, and has nothing new, redraws nothing", () => {
  const old = [asPage(read("a2 a3", { a: "completed" }))];

  expect(extended(old, read("a1 a2 a3", { a: "completed" }))).toBe(old);
});
