// This browser's push subscription, kept in step with what the gateway knows of it.

import { signal } from "@preact/signals";
import { call } from "../gateway/connection";
import { Refusal } from "../gateway/socket";
import { problemOf } from "./reconcile";

const SUBSCRIBING_MS = 20_000;

/** With an `endpoint`, the gateway pushes to this browser. `problem` says why that fails. */
export const push = signal<{ endpoint?: string; problem?: string }>({});

/** The service worker's, if there is one. */
export const registration = async () =>
  navigator.serviceWorker?.getRegistration().catch(() => undefined);

/** Tabs take turns, as they share one subscription. */
const inTurn = (work: () => Promise<void>) => navigator.locks.request("push", work);

export const startPush = () =>
  inTurn(async () => {
    try {
      push.value = await subscribe();
    } catch (error) {
      if (problemOf(error)) push.value = { problem: describe(error as Error) };
    }
  });

export const endPush = () =>
  inTurn(async () => {
    push.value = {};
    const subscription = await (await registration())?.pushManager?.getSubscription();
    if (!subscription) return;
    // Either is enough: a push to an endpoint that the browser gave up ends it at the gateway.
    const { endpoint } = subscription;
    await Promise.allSettled([call("push.unsubscribe", { endpoint }), subscription.unsubscribe()]);
  });

async function subscribe() {
  if (!("serviceWorker" in navigator && "PushManager" in window)) {
    return { problem: "This browser has no push. A private window often has none." };
  }
  await navigator.serviceWorker.register("/service-worker.js");
  const { pushManager } = await inTime(navigator.serviceWorker.ready);
  const old = await pushManager.getSubscription();
  const known = await call("push.status", { endpoint: old?.endpoint });
  if (old && known.subscribed) return { endpoint: old.endpoint, problem: known.problem };
  // One that the gateway does not know may be dead, another login's, or made with another key.
  await old?.unsubscribe();
  const fresh = await inTime(
    pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: known.publicKey }),
  );
  const { p256dh = "", auth = "" } = fresh.toJSON().keys ?? {};
  await call("push.subscribe", { endpoint: fresh.endpoint, keys: { p256dh, auth } });
  return { endpoint: fresh.endpoint };
}

/** A browser that cannot reach its push service may wait for ever. */
function inTime<T>(work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error("no answer in time")), SUBSCRIBING_MS);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

function describe(error: Error): string {
  if (error instanceof Refusal) return error.message;
  if (error.name === "SecurityError") return "Push needs a certificate that this device trusts.";
  return (
    `This browser could not reach its push service (${error.message}). ` +
    "Check that it is online, and that its settings allow push."
  );
}
