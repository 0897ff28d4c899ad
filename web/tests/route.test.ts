import { expect, test } from "vitest";
import { chatPath, go, listFilters, segments, setFilter } from "../src/state/route";

test("any key survives its address, and a broken address names no screen", () => {
  go(chatPath("agent:a/b?c#d%"));
  expect(segments()).toEqual(["chats", "agent:a/b?c#d%"]);

  go("/chats/%E0");
  expect(segments()).toEqual(["?"]);
});

test("filters are kept in the address, and typing adds nothing to the history", () => {
  go("/sessions?match=old");
  const before = history.length;

  setFilter("q", "a");
  setFilter("q", "a&b");
  setFilter("host", "h");

  expect([listFilters(), history.length - before]).toEqual(["?q=a%26b&host=h", 1]);
});
