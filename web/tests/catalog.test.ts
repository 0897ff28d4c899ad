import { expect, test } from "vitest";
import { rowKey } from "../src/gateway/locator";
import { dropRow, Listing } from "../src/state/catalog";
import { emit, following, serve, settle } from "./kit";

test("one id in two homes is two rows, through paging, a refresh and an archive", async () => {
  const rows = ["a default", "a work", "b default", "b work"].map((key) => {
    const [threadId, sourceHomeId] = key.split(" ");
    return { threadId, sourceHomeId };
  });
  serve({
    "sessions.catalog.list": ({ cursors }) => {
      const at = Number(cursors?.h ?? 0);
      const nextCursor = at + 1 < rows.length ? String(at + 1) : undefined;
      return { catalogs: [{ hosts: [{ hostId: "h", sessions: [rows[at]], nextCursor }] }] };
    },
  });
  const listing = await following(new Listing({ limitPerHost: 1 }));
  const shown = () => listing.hosts.value?.[0]?.sessions.map(rowKey);

  for (const _ of rows) {
    emit("sessions.catalog.changed", { hostId: "h" });
    await settle();
    await listing.more("h");
  }
  dropRow({ hostId: "h", threadId: "a", sourceHomeId: "work" });
  dropRow({ hostId: "another", threadId: "b" });

  expect(shown()).toEqual(["a default", "b default", "b work"]);
});
