import { expect, test } from "vitest";
import { Step } from "../src/content/Step";
import type { ItemView } from "../src/gateway/protocol";
import { Items } from "../src/screens/transcript/Items";
import type { Page } from "../src/screens/transcript/pages";
import { Reading } from "../src/screens/transcript/reading";
import { draw, serve, settle, texts } from "./kit";

const LS = { kind: "command", command: "/bin/bash -lc 'ls -l'" } as const;
const MOVE = { path: "/p/a.py", movePath: "/q/b.py", kind: "update", diff: "-a\n+b\n+c\n" };

test.each<[ItemView, string]>([
  [{ ...LS, exitCode: 0 }, "$ ls -lexit 0"],
  [{ ...LS, exitCode: 3, outcome: "failed" }, "$ ls -lexit 3"],
  [{ ...LS, outcome: "declined" }, "$ ls -lDenied"],
  [{ ...LS, outcome: "running" }, "$ ls -lStopped"],
  [{ kind: "fileChange", changes: [MOVE] }, "Editeda.py → /q/b.py+2−1"],
  [{ kind: "fileChange", changes: [MOVE], outcome: "running" }, "File changes: Proposed"],
  [{ kind: "other", label: "Tool", summary: "2 threads" }, "Tool: text: 2 threads"],
])("a step is told from its view alone: %j", async (view, heading) => {
  const step = await draw(<Step view={view} text="text" cwd="/p" />);

  expect(texts(step, "summary, figcaption")).toEqual([heading]);
});

test("images are found by their paths in the raw item, and only plain pictures are shown", async () => {
  const raw = {
    a: [{ b: "data:image/gif;base64,R0" }],
    png: "iV",
    svg: "data:image/svg+xml,<svg>",
  };
  const view: ItemView = { kind: "image", images: [["a", 0, "b"], ["png"], ["svg"]] };
  const step = await draw(<Step view={view} raw={raw} text="" />);

  for (const button of step.querySelectorAll("button")) button.click();
  await settle();

  const shown = [...step.querySelectorAll("img")].map(({ src }) => src);
  expect(shown).toEqual(["data:image/gif;base64,R0", "data:image/png;base64,iV"]);
  expect(texts(step, "[role=alert]")).toEqual([expect.stringContaining("Only PNG")]);
});

test.each<ItemView>([LS, { kind: "reasoning" }, { kind: "agent" }, { kind: "other" }])(
  "the clipped part of a closed step is shown once it is loaded: %j",
  async (view) => {
    const text = `$ ${LS.command}\nThe start`;
    const whole = { id: "a", view, text: `${text}, the end`, raw: { all: "the end" } };
    serve({ "sessions.catalog.read": () => ({ items: [whole] }) });
    const clipped = { id: "a", view, text: `${text}\n[… clipped]`, truncated: true };
    const image = { id: "b", view: { kind: "image" }, truncated: true };
    const page = { items: [clipped, image], endings: new Map() } as Page;
    const reading = new Reading({ hostId: "h", threadId: "t" });
    const shown = await draw(<Items page={page} reading={reading} />);
    expect(texts(shown, "button")).toEqual(["Load the clipped part"]);

    shown.querySelector("button")!.click();
    await settle();

    expect(shown.textContent).toContain("the end");
  },
);
