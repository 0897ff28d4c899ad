// The browser's notifications. Tabs and the service worker agree through locks on which of them
// shows one, if any does.

import { computed, effect, signal, untracked } from "@preact/signals";
import { call, denied, may, on, status } from "../gateway/connection";
import type { Approval, Notification as Notice, Question } from "../gateway/protocol";
import { recall, remember } from "../gateway/storage";
import { endPush, push, registration, startPush } from "./push";
import { coalesced, reconcile, together } from "./reconcile";
import { address, go, sameView } from "./route";
import { requests } from "./shell";

const CLAIMED_MS = 60_000;
const PUSH_DUE_MS = 4000;
const LOOKING_AT = "looking at ";
const INBOX = "/needs-you";

type Setting = "on" | "off" | "blocked" | "insecure" | "uninstalled" | "unsupported";

export const notifying = signal(setting());

/** The ends of watched sessions that have reached nobody yet. */
export const unheard = signal<Notice[]>([]);

/** All that is in "Needs you". */
export const waitingCount = computed(() => (requests.value?.length ?? 0) + unheard.value.length);

const watched = signal(false);
const inView = computed(() => (watched.value ? address.value.href : undefined));
const showing = new Map<string, Notification>();
let subscribing: Promise<unknown> | undefined;

function setting(): Setting {
  if (!isSecureContext) return "insecure";
  if (!("Notification" in window && "locks" in navigator)) {
    // Safari on an iPhone or iPad has them only for a page on the Home Screen.
    return "standalone" in navigator && !navigator.standalone ? "uninstalled" : "unsupported";
  }
  if (Notification.permission === "denied") return "blocked";
  return Notification.permission === "granted" && recall("notify") ? "on" : "off";
}

/** Say whether they are on. */
export async function turnOn(): Promise<boolean> {
  if ((await Notification.requestPermission()) === "granted") remember("notify", "1");
  notifying.value = setting();
  await subscribing;
  return notifying.value === "on";
}

export function turnOff() {
  remember("notify", undefined);
  notifying.value = setting();
}

export async function sendTest() {
  const { endpoint } = push.value;
  if (!endpoint) {
    const body = "This is how you are told, while a tab of this page is open.";
    return show({ tag: "test", title: "Notifications are on", body, path: INBOX });
  }
  const failure = await call("push.test", { endpoint }).then(
    () => undefined,
    (error: Error) => error,
  );
  await startPush(); // It learns how push fares now, and replaces a subscription that has ended.
  const renewed = push.value.endpoint;
  if (failure && renewed && renewed !== endpoint) await call("push.test", { endpoint: renewed });
  else if (failure) throw failure;
}

export function markHeard(tag: string) {
  if (may("write")) call("notifications.heard", { tag }).catch(() => {}); // Then it is told again.
}

export function followNotifications(): () => void {
  const stop = new AbortController();
  const look = () => {
    watched.value = !document.hidden && document.hasFocus();
    notifying.value = setting();
  };
  for (const event of ["focus", "blur", "storage"]) addEventListener(event, look, stop);
  document.addEventListener("visibilitychange", look, stop);
  navigator.serviceWorker?.addEventListener("message", hearWorker, stop);
  look();
  return together(
    effect(() => {
      if (notifying.value === "on" && inView.value) return hold(LOOKING_AT + inView.value);
    }),
    followPush(),
    followUnheard(),
    on("notification", tell),
    on("plugin.approval.requested", tellApprover),
    on("question.requested", tellApprover),
    on("plugin.approval.resolved", withdraw),
    on("question.resolved", withdraw),
    () => stop.abort(),
  );
}

/** Each new connection checks the subscription, which the browser may have renewed meanwhile. */
function followPush(): () => void {
  if (!("locks" in navigator)) return () => {};
  return together(
    effect(() => {
      if (notifying.value !== "on") void endPush();
      else if (status.value === "online") subscribing = startPush();
    }),
    () => void (status.peek() === "logged-out" && endPush()),
  );
}

function followUnheard(): () => void {
  const refresh = coalesced(async () => {
    if (!may("write")) return;
    const answer = await call("notifications.unheard").catch(() => undefined);
    if (answer) unheard.value = answer.notifications;
  });
  return together(
    reconcile(refresh),
    on("sessions.catalog.watches.changed", refresh),
    effect(() => {
      for (const news of unheard.value) {
        if (inView.value && sameView(inView.value, news.path)) markHeard(news.tag);
        else untracked(() => tell(news));
      }
    }),
    () => (unheard.value = []),
  );
}

function hearWorker({ data }: MessageEvent<{ told?: string; open?: string }>) {
  if (data.told) void claim(data.told, async () => {});
  if (data.open) go(data.open);
}

/** The gateway's news goes only to a device that may read sessions. */
function tellApprover({ type, id, hostLabel }: Approval | Question) {
  if (!denied("write")) return;
  const title = type === "approval" ? "Approval needed" : "Codex has a question";
  void tell({ tag: id, title, body: hostLabel ?? "", path: INBOX, isRequest: true });
}

/** A tab leaves it to a push, and steps in if that is late. The push then shows nothing more. */
async function tell(news: Notice) {
  if (setting() !== "on") return;
  const isSeen = await isInView(news);
  if (!isSeen && push.peek().endpoint) await pause(PUSH_DUE_MS);
  await claim(news.tag, async () => {
    if (!isSeen) await show(news);
    markHeard(news.tag);
  }).catch(() => {}); // It stays unheard, and a test says what is wrong.
}

function claim(tag: string, work: () => Promise<void>) {
  return navigator.locks.request(`told ${tag}`, { ifAvailable: true }, async (lock) => {
    if (lock) await work().then(() => pause(CLAIMED_MS));
  });
}

const pause = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

function hold(name: string): () => void {
  let release: () => void;
  const released = new Promise<void>((resolve) => (release = resolve));
  void navigator.locks.request(name, { mode: "shared" }, () => released);
  return () => release();
}

async function isInView({ path, isRequest }: Notice): Promise<boolean> {
  const { held = [] } = await navigator.locks.query();
  const shows = (view: string) =>
    held.some(
      ({ name = "" }) =>
        name.startsWith(LOOKING_AT) && sameView(name.slice(LOOKING_AT.length), view),
    );
  return shows(path) || (!!isRequest && shows(INBOX));
}

/** A late push replaces only what the service worker showed, and a phone has no other kind. */
async function show(news: Notice) {
  const { tag, title, body, path, isRequest } = news;
  const options = { tag, body, icon: "/icon.png", data: news };
  const worker = await registration();
  if (worker && (push.peek().endpoint || !canShowInTab())) {
    return worker.showNotification(title, options);
  }
  const notification = new Notification(title, options);
  showing.set(tag, notification);
  notification.addEventListener("close", () => showing.delete(tag));
  notification.addEventListener("click", () => {
    focus();
    go(isRequest ? `${path}?request=${encodeURIComponent(tag)}` : path);
    notification.close();
  });
}

const canShowInTab = () => !/Android|Mobile/.test(navigator.userAgent);

async function withdraw({ id }: { id: string }) {
  showing.get(id)?.close();
  const pushed = await (await registration())?.getNotifications?.({ tag: id });
  for (const notification of pushed ?? []) notification.close();
}
