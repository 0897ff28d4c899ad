// One WebSocket to the gateway. A call is sent once, and fails if the socket closes first.

const MAX_FRAME_BYTES = 25 * 1024 * 1024;
const ANSWER_LOST =
  "The machine's answer was lost, so it may have done that. Look when it is back.";

type Details = Record<string, unknown>;

export class Refusal extends Error {
  constructor(
    message: string,
    readonly reason: string,
    /** A node's answer was lost, so it may have done what was asked. */
    readonly mayHaveHappened = false,
    readonly details: Details = {},
  ) {
    super(message);
  }
}

export const offline = () =>
  new Refusal("The gateway is not connected. Try again when it is back.", "OFFLINE");

type Frame =
  | { type: "event"; event: string; payload: unknown }
  | { type: "res"; id: string; payload: unknown; error?: { message: string; details: Details } };

export class Socket {
  #socket = new WebSocket(`${location.origin.replace("http", "ws")}/`);
  #waiting = new Map<string, { resolve: (payload: never) => void; reject: (e: Error) => void }>();
  #calls = 0;
  #watchdog: number | undefined;
  #silenceMs = 10_000;
  #ended = false;

  constructor(
    onEvent: (name: string, payload: unknown) => void,
    private readonly onClose: (reason: string) => void,
  ) {
    this.#socket.addEventListener("close", ({ reason }) => this.close(reason));
    this.#socket.addEventListener("message", ({ data }) => {
      if (this.#ended) return;
      this.expectWithin(this.#silenceMs);
      const frame: Frame = JSON.parse(data);
      if (frame.type === "event") return onEvent(frame.event, frame.payload);
      const caller = this.#waiting.get(frame.id);
      this.#waiting.delete(frame.id);
      if (!frame.error) return caller?.resolve(frame.payload as never);
      const { details } = frame.error;
      const { reason, mayHaveHappened } = details;
      const message = mayHaveHappened ? ANSWER_LOST : frame.error.message;
      caller?.reject(new Refusal(message, String(reason), !!mayHaveHappened, details));
    });
    this.expectWithin(this.#silenceMs);
  }

  call<Result>(method: string, params: object = {}): Promise<Result> {
    if (this.#socket.readyState !== WebSocket.OPEN) return Promise.reject(offline());
    const id = String(++this.#calls);
    const frame = JSON.stringify({ type: "req", id, method, params }, wellFormed);
    if (new Blob([frame]).size > MAX_FRAME_BYTES) {
      return Promise.reject(new Refusal("That is over 25 MiB. Send less at once.", "BAD_PARAMS"));
    }
    this.#socket.send(frame);
    return new Promise((resolve, reject) => this.#waiting.set(id, { resolve, reject }));
  }

  /** A link that died without a close, as a phone's does in its sleep, shows only as silence. */
  expectWithin(ms: number, thereafterMs = this.#silenceMs) {
    this.#silenceMs = thereafterMs;
    clearTimeout(this.#watchdog);
    this.#watchdog = setTimeout(() => this.close(), ms);
  }

  close(reason = "") {
    if (this.#ended) return;
    this.#ended = true;
    clearTimeout(this.#watchdog);
    this.#socket.close();
    for (const caller of this.#waiting.values()) caller.reject(offline());
    this.onClose(reason);
  }
}

/** Half of a surrogate pair would make the whole frame unreadable to the gateway. */
function wellFormed(_key: string, value: unknown) {
  return typeof value === "string" ? value.replace(/\p{Surrogate}/gu, "\ufffd") : value;
}
