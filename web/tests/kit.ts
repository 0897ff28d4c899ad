// A gateway that each test scripts, behind the page's real socket.

import { render, type ComponentChild } from "preact";
import { act } from "preact/test-utils";
import { onTestFinished, vi } from "vitest";
import type { Events, Params, Results } from "../src/gateway/protocol";

/** A script gives only the fields that its test is about. */
type Some<T> = T extends object ? { [K in keyof T]?: Some<T[K]> } : T;
type Script = {
  [M in keyof Results]?: (params: Params[M]) => Some<Results[M]> | Promise<Some<Results[M]>>;
};

const HELLO = {
  auth: { scopes: ["read", "write", "approvals"].map((scope) => `operator.${scope}`) },
  policy: { tickIntervalMs: 1e6 },
};

export class ScriptedSocket extends EventTarget {
  static OPEN = 1;
  static latest: ScriptedSocket;
  readyState = ScriptedSocket.OPEN;
  script: Script = {};
  calls: [string, unknown][] = [];

  constructor() {
    super();
    ScriptedSocket.latest = this;
    queueMicrotask(() => this.deliver({ type: "event", event: "connect.challenge" }));
  }

  async send(frame: string) {
    const { id, method, params } = JSON.parse(frame);
    this.calls.push([method, params]);
    const answer = method === "connect" ? () => HELLO : this.script[method as keyof Script];
    if (answer) this.deliver({ type: "res", id, payload: await answer(params as never) });
  }

  deliver(frame: object) {
    this.dispatchEvent(new MessageEvent("message", { data: JSON.stringify(frame) }));
  }

  close() {}
}

/** A method that has no script is never answered. */
export const serve = (script: Script) => Object.assign(ScriptedSocket.latest.script, script);

export const sent = <M extends keyof Params>(method: M) =>
  ScriptedSocket.latest.calls.flatMap(([name, params]) =>
    name === method ? [params as Params[M]] : [],
  );

export const emit = <E extends keyof Events>(event: E, payload: Some<Events[E]>) =>
  ScriptedSocket.latest.deliver({ type: "event", event, payload });

/** Let answers arrive and frames be drawn, on a clock that no test waits for. */
export const settle = (ms = 50) => act(async () => void (await vi.advanceTimersByTimeAsync(ms)));

export async function following<S extends { follow(): () => void }>(store: S): Promise<S> {
  onTestFinished(store.follow());
  await settle();
  return store;
}

export async function draw(view: ComponentChild): Promise<HTMLElement> {
  const root = document.body.appendChild(document.createElement("div"));
  onTestFinished(() => {
    render(null, root);
    root.remove();
  });
  await act(() => render(view, root));
  await settle();
  return root;
}

export const texts = (root: Element, selector: string) =>
  [...root.querySelectorAll(selector)].map(({ textContent }) => textContent.trim());

export const range = (length: number) => Array.from({ length }, (_, at) => at);
