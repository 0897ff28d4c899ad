// Logging in, and staying connected.

import { batch, signal } from "@preact/signals";
import type { Connect, Events, Params, Results } from "./protocol";
import { offline, Socket, type Refusal } from "./socket";
import { forgetAll, recall, remember } from "./storage";

const SCOPES = ["read", "write", "approvals", "pairing", "admin"];
const FINAL_REFUSALS: Record<string, string> = {
  AUTH_TOKEN_MISMATCH: "That link or token is not this gateway's.",
  INVITATION_SPENT: "This link was used already, or has expired. Each works once, for ten minutes.",
  DEVICE_REVOKED: "This device was logged out.",
  PROTOCOL_MISMATCH: "The gateway has changed. Reload this page.",
};
const LONGEST_RETRY_MS = 5000;
const PROBE_MS = 8000;

/** The gateway refuses an unknown parameter, which TypeScript would let through in a spread. */
type Only<Given, Known> = Given & Record<Exclude<keyof Given, keyof Known>, never>;

/** What the page needs of the answer to `connect`, which is a handshake and no method. */
interface Hello {
  auth: { scopes: string[]; deviceToken?: string };
  policy: { tickIntervalMs: number };
}

export const status = signal<"connecting" | "online" | "offline" | "logged-out">("connecting");
export const logoutCause = signal("");
export const loginNotice = signal("");
const granted = signal<string[]>([]);

const listeners = new Map<string, Set<(payload: never) => void>>();
let socket: Socket | undefined;
let offered: string | undefined;
let retry: number | undefined;
let failures = 0;

/** Until a login has said what is granted, nothing is known to be denied. */
export const denied = (scope: string) => granted.value.length > 0 && !may(scope);

export const may = (scope: string) => granted.value.includes(`operator.${scope}`);

export function call<M extends keyof Results, P extends Params[M]>(
  method: M,
  ...[params]: {} extends Params[M] ? [Only<P, Params[M]>?] : [Only<P, Params[M]>]
): Promise<Results[M]> {
  return socket && status.peek() === "online"
    ? socket.call(method, params)
    : Promise.reject(offline());
}

export function on<E extends keyof Events>(event: E, listener: (payload: Events[E]) => void) {
  const set = listeners.get(event) ?? new Set();
  listeners.set(event, set.add(listener));
  return () => void set.delete(listener);
}

export function start() {
  addEventListener("hashchange", () => location.hash.includes("token=") && begin());
  addEventListener("storage", () => (recall("token") ? socket || connect() : offered || logOut()));
  addEventListener("online", probe);
  document.addEventListener("visibilitychange", () => document.hidden || probe());
  begin();
}

/** Take a token, an invitation, or a whole link that holds either. */
export function logIn(text: string) {
  offered = new URLSearchParams(text.split("#")[1]).get("token") ?? text.trim();
  connect();
}

export function logOut(cause = "") {
  forgetAll();
  hangUp();
  batch(() => {
    granted.value = [];
    logoutCause.value = cause;
    status.value = "logged-out";
  });
}

function begin() {
  const { hash, pathname, search } = location;
  if (!hash.includes("token=")) return connect();
  history.replaceState(null, "", pathname + search);
  logIn(hash);
}

function hangUp() {
  const old = socket;
  socket = undefined;
  clearTimeout(retry);
  old?.close();
}

function connect() {
  hangUp();
  const token = offered ?? recall("token");
  if (!token) return logOut(logoutCause.peek());
  if (status.peek() === "online") status.value = "connecting";
  const own: Socket = new Socket(
    (event, payload) => {
      if (event === "connect.challenge") void greet(own, token);
      for (const listener of listeners.get(event) ?? []) listener(payload as never);
    },
    (reason) => {
      if (socket !== own) return;
      if (reason === "DEVICE_REVOKED") return logOut(FINAL_REFUSALS[reason]);
      status.value = "offline";
      retry = setTimeout(connect, Math.min(250 * 2 ** failures++, LONGEST_RETRY_MS));
    },
  );
  socket = own;
}

async function greet(own: Socket, token: string) {
  try {
    const { auth, policy } = await own.call<Hello>("connect", {
      minProtocol: 4,
      maxProtocol: 4,
      client: { id: "page", version: "1", platform: "web", mode: "ui", displayName: browserName() },
      role: "operator",
      scopes: SCOPES.map((scope) => `operator.${scope}`),
      auth: { token },
    } satisfies Connect);
    remember("token", auth.deviceToken ?? token);
    offered = undefined;
    failures = 0;
    own.expectWithin(2.2 * policy.tickIntervalMs, 2.2 * policy.tickIntervalMs);
    batch(() => {
      granted.value = auth.scopes;
      logoutCause.value = "";
      status.value = "online";
    });
  } catch (error) {
    const { reason, message } = error as Refusal;
    const cause = FINAL_REFUSALS[reason] ?? (offered && reason === "RATE_LIMITED" && message);
    if (!cause) return own.close();
    // A spent link, opened again in a browser that it once logged in, must not log that out.
    const fallBack = offered !== undefined && recall("token") !== undefined;
    offered = undefined;
    if (!fallBack) return logOut(cause);
    loginNotice.value = `${cause} This browser was logged in already.`;
    connect();
  }
}

function probe() {
  if (status.peek() === "offline") return connect();
  if (status.peek() !== "online") return;
  socket?.expectWithin(PROBE_MS);
  call("health").catch(() => {}); // Any answer at all shows that the link lives.
}

function browserName(): string {
  const find = (names: string[]) => names.find((name) => navigator.userAgent.includes(name));
  const browser = find(["Firefox", "Edg", "Chrome", "Safari"])?.replace("Edg", "Edge");
  const system = find(["iPhone", "iPad", "Android", "Mac", "Windows", "Linux"]);
  return [browser ?? "A browser", system].filter(Boolean).join(" on ");
}
