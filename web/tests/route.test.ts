import { expect, test } from "vitest";
import {
  chatPath,
  go,
  listFilters,
  sameView,
  segments,
  setFilters,
  threadPath,
} from "../src/state/route";

test("any key survives its address, and a broken address names no screen", () => {
  go(chatPath("agent:a/b?c#d%"));
  expect(segments()).toEqual(["chats", "agent:a/b?c#d%"]);

  go("/chats/%E0");
  expect(segments()).toEqual(["?"]);
});

test("filters are kept in the address, and typing adds nothing to the history", () => {
  go("/sessions?match=old");
  const before = history.length;

  setFilters({ q: "a" });
  setFilters({ q: "a&b" });
  setFilters({ host: "h" });

  expect([listFilters(), history.length - before]).toEqual(["?q=a%26b&host=h", 1]);
});

test("a thread's address has its own home, and not that of the thread before", () => {
  const thread = { hostId: "node:1", threadId: "t" };
  go("/sessions/node:1/t?q=a&home=old");

  const work = threadPath({ ...thread, sourceHomeId: "w k" }, listFilters());

  expect(work).toBe("/sessions/node:1/t?q=a&home=w+k");
  expect(threadPath(thread, listFilters())).toBe("/sessions/node:1/t?q=a");
  const others = ["/sessions/node:1/t?home=w%20k", threadPath(thread), location.href];
  expect(others.map((other) => sameView(work, other))).toEqual([true, true, false]);
});
