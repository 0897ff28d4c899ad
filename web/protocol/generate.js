// Makes the page's types from the gateway's own declarations.

import { compile } from "json-schema-to-typescript";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";

/** A shape has only its own fields, but a dict, which declares none, may have any. */
const openDicts = (_key, value) =>
  value?.type === "object" && !value.properties ? { additionalProperties: true, ...value } : value;

const python = process.env.BUILD_PYTHON ?? "python3";
const schema = execFileSync(python, ["protocol/schema.py"], { encoding: "utf8" });
const types = await compile(JSON.parse(schema, openDicts), "Protocol", {
  bannerComment: "// Made by `npm run types` from src/pilothouse/protocol. Do not edit.",
  additionalProperties: false,
  ignoreMinAndMaxItems: true,
});
writeFileSync("src/gateway/protocol.ts", types);
