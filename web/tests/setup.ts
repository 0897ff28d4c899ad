import { afterEach, beforeEach, vi } from "vitest";
import { logIn, logOut } from "../src/gateway/connection";
import { ScriptedSocket, settle } from "./kit";

vi.stubGlobal("isSecureContext", false);
vi.stubGlobal("WebSocket", ScriptedSocket);

beforeEach(async () => {
  vi.useFakeTimers();
  logIn("token");
  await settle();
});

afterEach(() => logOut());
