import { expect, test } from "vitest";
import { Marked } from "../src/content/Marked";
import { filterIn, plainText, withFilter } from "../src/screens/search/query";
import { Results } from "../src/screens/search/Results";
import { Search } from "../src/screens/search/search";
import { draw, following, sent, serve, settle, texts } from "./kit";

const row = (name: string, score?: number) => ({ threadId: name, name, score });
const names = (search: Search) => search.results.value.map((result) => result.row.name);

test("a filter is set and taken out without touching a phrase that looks like one", () => {
  const query = withFilter('Project:old "see project:x" go', "project", "my app");

  expect(query).toBe('project:"my app" "see project:x" go');
  expect([filterIn(query, "project"), plainText(query)]).toEqual(["my app", "see project:x go"]);
});

test("a word is marked where it stands alone, or else inside another", async () => {
  const text = "An inn in (a+b) UndefinedColumn 数据库";
  const root = await draw(<Marked text={text} words={["in", "(a+b)", "Column", "据库"]} />);

  expect([root.textContent, texts(root, "mark")]).toEqual([
    text,
    ["in", "(a+b)", "Column", "据库"],
  ]);
});

test("hosts are merged by score, and a further page only adds to the end", async () => {
  const first = { hostId: "a", sessions: [row("a1", 0.9), row("a2", 0.6)], nextCursor: "2" };
  const other = { hostId: "b", sessions: [row("b1", 0.7), row("b2", 0.2)] };
  serve({
    "sessions.catalog.find": ({ cursors }) => ({
      hosts: cursors ? [{ hostId: "a", sessions: [row("a3", 0.4)] }] : [first, other],
    }),
  });
  const search = await following(new Search("x"));
  expect(names(search)).toEqual(["a1", "b1", "a2"]);

  await search.more();

  expect(names(search)).toEqual(["a1", "b1", "a2", "a3", "b2"]);
});

test("an index that grows fills in, and a late answer does not replace a newer one", async () => {
  const partial = { hostId: "a", label: "Desk", indexing: true, progress: { done: 1, total: 9 } };
  const late = () => new Promise((resolve) => setTimeout(resolve, 1000));
  const answers = [
    async () => ({ ...partial, sessions: [] }),
    () => late().then(() => ({ ...partial, sessions: [row("old")] })),
    async () => ({ hostId: "a", sessions: [row("old"), row("new")] }),
  ];
  serve({ "sessions.catalog.find": async () => ({ hosts: [await answers.shift()!()] }) });
  const search = await following(new Search("x"));
  const root = await draw(<Results search={search} />);
  expect(root.textContent).toBe("Desk is indexing, at 1 of 9 sessions. Results fill in.");

  await settle(600);
  dispatchEvent(new Event("focus"));
  await settle();
  await settle(1000);

  expect([names(search), texts(root, ".indexing")]).toEqual([["old", "new"], []]);
});

test("a host whose index has stopped says why, and is not asked over and over", async () => {
  const progress = { done: 1, total: 9, fault: "The disk is full." };
  const host = { hostId: "a", label: "Desk", indexing: true, progress, sessions: [row("a1", 1)] };
  serve({ "sessions.catalog.find": () => ({ hosts: [host] }) });
  const root = await draw(<Results search={await following(new Search("full"))} />);

  await settle(5000);

  expect(texts(root, ".problem")).toEqual([
    "Desk stopped indexing at 1 of 9 sessions. The disk is full.",
  ]);
  expect(sent("sessions.catalog.find").filter(({ query }) => query === "full")).toHaveLength(1);
});
