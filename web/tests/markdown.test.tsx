import { expect, test } from "vitest";
import { Markdown } from "../src/content/Markdown";
import { Segments } from "../src/content/segments";
import { draw, range, texts } from "./kit";

const CODE = range(2000)
  .map((n) => `line_${n} = ${n}\n`)
  .join("");
const PROSE = range(1000)
  .map((n) => `Paragraph ${n}.`)
  .join("\n\n");

test.each([
  ["paragraphs", PROSE],
  ["one line", "word ".repeat(9000)],
  ["one word of surrogate pairs", `a${"😀".repeat(20_000)}`],
])("a text of %s is cut into parts that stay as it grows", (_, text) => {
  const streamed = new Segments();
  const stages = range(Math.ceil(text.length / 500)).map((n) =>
    streamed.of(text.slice(0, 500 * (n + 1))),
  );
  const parts = stages.at(-1)!;

  expect([parts.length > 2, parts.join("")]).toEqual([true, text]);
  expect(parts.filter((part) => /\p{Surrogate}/u.test(part))).toEqual([]);
  for (const stage of stages) expect(stage.slice(0, -1)).toEqual(parts.slice(0, stage.length - 1));
  expect(streamed.of("Replaced")).toEqual(["Replaced"]);
});

test("a long reply is whole however it was cut for drawing", async () => {
  const reply = await draw(<Markdown text={`Look\n\n\`\`\`\n${CODE}\`\`\`\n\n${PROSE}`} />);

  const blocks = [...reply.querySelectorAll("pre")].map(({ textContent }) => textContent);
  expect([blocks.length > 1, blocks.join("")]).toEqual([true, CODE]);
  expect(texts(reply, "p").join("\n\n")).toBe(`Look\n\n${PROSE}`);
});

test("only web and mail addresses are links, and markup stays text", async () => {
  const text = "<b>x</b> setup.py [a](/devices) [b](mailto:b@example.org) ![c](c.png)";

  const reply = await draw(<Markdown text={text} />);

  expect(texts(reply, "a, b, img")).toEqual(["b"]);
  expect(reply.textContent).toBe("<b>x</b> setup.py a b ![c](c.png)");
});
