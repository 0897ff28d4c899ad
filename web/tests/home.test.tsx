import { expect, onTestFinished, test, vi } from "vitest";
import { App } from "../src/app/App";
import type { Session } from "../src/gateway/protocol";
import { followOpened } from "../src/state/opened";
import { go } from "../src/state/route";
import { Feed } from "../src/state/sessions";
import { draw, emit, following, range, sent, serve, settle, texts } from "./kit";

const session = (n: number) =>
  ({
    hostId: `node:${n}`,
    threadId: String(n),
    family: String(n),
    name: `Number ${n}`,
    project: { id: "p", label: "Project" },
    state: "finished",
    tags: [] as string[],
    activeAt: 1000 - n,
  }) as Session;

test("Home's first screen makes no call that asks each machine", async () => {
  const all = range(3).map(session);
  const hosts = all.map(({ hostId }) => ({ hostId, label: hostId, connected: true }));
  serve({
    "sessions.overview": ({ inbox, pinned }) => ({ sessions: inbox || pinned ? [] : all, hosts }),
  });
  const locks = vi.spyOn(navigator, "locks", "get"); // The test's browser has none.
  locks.mockReturnValue({ request: async () => {} } as unknown as LockManager);
  onTestFinished(() => locks.mockRestore());
  go("/");

  const page = await draw(<App />);
  await settle(1000);

  expect(texts(page, "[role=listitem] .machine")).toEqual(["node:0", "node:1", "node:2"]);
  expect([...sent("sessions.catalog.list"), ...sent("sessions.projects")]).toEqual([]);
});

test("a change costs a deep list only its first page, and leaves no stale news below", async () => {
  const all = range(25).map(session);
  all[24]!.state = "running";
  serve({
    "sessions.overview": ({ cursor = "0", limit = 0 }) => {
      const end = Number(cursor) + limit;
      const nextCursor = end < all.length ? String(end) : undefined;
      return { sessions: all.slice(Number(cursor), end), nextCursor };
    },
  });
  const feed = await following(new Feed({}, 10));
  for (const _ of range(3)) await feed.more();

  all.unshift(all.splice(15, 1)[0]!);
  emit("sessions.overview.changed", {});
  await settle(1000);

  const shown = feed.sessions.value!;
  expect(shown.map(({ name }) => name)).toEqual(all.map(({ name }) => name));
  expect([shown[24]!.state, feed.cursor.value]).toEqual(["unknown", undefined]);
  expect(sent("sessions.overview").map(({ limit }) => limit)).toEqual([10, 10, 10, 10]);
});

test("a session that ends in a hidden tab is read only once the tab is shown", async () => {
  const hidden = vi.spyOn(document, "hidden", "get").mockReturnValue(true);
  onTestFinished(() => hidden.mockRestore());
  serve({ "sessions.overview.get": () => ({ ...session(1), unread: true }) });
  go("/sessions/node:1/1");
  await following({ follow: followOpened });
  emit("sessions.overview.changed", {});
  await settle(1000);
  expect(sent("sessions.mark")).toEqual([]);

  hidden.mockReturnValue(false);
  document.dispatchEvent(new Event("visibilitychange"));
  await settle();

  expect(sent("sessions.mark")).toEqual([{ hostId: "node:1", threadId: "1", unread: false }]);
});
