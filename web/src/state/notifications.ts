// The browser's notifications. Tabs agree through locks on which of them shows one, if any does.

import { effect, signal } from "@preact/signals";
import { call, denied, on } from "../gateway/connection";
import type { Approval, Notification as Notice, Question } from "../gateway/protocol";
import { recall, remember } from "../gateway/storage";
import { together } from "./reconcile";
import { address, go, sameView } from "./route";

const CLAIMED_MS = 60_000;
const LOOKING_AT = "looking at ";

type Setting = "on" | "off" | "blocked" | "insecure" | "unsupported";

export const notifying = signal(setting());

const showing = new Map<string, Notification>();

function setting(): Setting {
  if (!isSecureContext) return "insecure";
  if (!("Notification" in window && "locks" in navigator)) return "unsupported";
  if (Notification.permission === "denied") return "blocked";
  return Notification.permission === "granted" && recall("notify") ? "on" : "off";
}

export async function turnOn() {
  if ((await Notification.requestPermission()) === "granted") {
    const body = "You are told when a chat needs you, and when a turn or a watched session ends.";
    try {
      show({ tag: "on", title: "Notifications are on", body, path: "/needs-you" });
    } catch {
      notifying.value = "unsupported"; // A phone's browser gives leave, and then refuses.
      return;
    }
    remember("notify", "1");
  }
  notifying.value = setting();
}

export function turnOff() {
  remember("notify", undefined);
  notifying.value = setting();
}

export function followNotifications(): () => void {
  const stop = new AbortController();
  const watched = signal(false);
  const look = () => {
    watched.value = !document.hidden && document.hasFocus();
    notifying.value = setting();
  };
  for (const event of ["focus", "blur", "storage"]) addEventListener(event, look, stop);
  document.addEventListener("visibilitychange", look, stop);
  look();
  const withdraw = ({ id }: { id: string }) => showing.get(id)?.close();
  return together(
    effect(() => {
      if (notifying.value === "on" && watched.value) return hold(LOOKING_AT + address.value.href);
    }),
    on("notification", (news) => void (setting() === "on" && tell(news))),
    on("plugin.approval.requested", tellApprover),
    on("question.requested", tellApprover),
    on("plugin.approval.resolved", withdraw),
    on("question.resolved", withdraw),
    () => stop.abort(),
  );
}

/** The gateway's news goes only to a device that may read sessions. */
function tellApprover({ type, id, hostLabel }: Approval | Question) {
  if (!denied("write") || setting() !== "on") return;
  const title = type === "approval" ? "Approval needed" : "Codex has a question";
  void tell({ tag: id, title, body: hostLabel ?? "", path: "/needs-you" });
}

function hold(name: string): () => void {
  let release: () => void;
  const released = new Promise<void>((resolve) => (release = resolve));
  void navigator.locks.request(name, { mode: "shared" }, () => released);
  return () => release();
}

function tell(news: Notice) {
  return navigator.locks.request(`told ${news.tag}`, { ifAvailable: true }, async (claim) => {
    if (!claim) return;
    if (!(await isInView(news))) show(news);
    await new Promise((resolve) => setTimeout(resolve, CLAIMED_MS));
  });
}

async function isInView({ tag, path }: Notice): Promise<boolean> {
  const { held = [] } = await navigator.locks.query();
  const watched = held.flatMap(({ name }) =>
    name?.startsWith(LOOKING_AT) ? name.slice(LOOKING_AT.length) : [],
  );
  const shows = (view: string) => watched.some((href) => sameView(href, view));
  if (shows(path)) return true;
  if (!shows("/needs-you")) return false;
  return Promise.all([call("plugin.approval.list"), call("question.list")]).then(
    ([approvals, { questions }]) => [...approvals, ...questions].some(({ id }) => id === tag),
    () => false,
  );
}

function show({ tag, title, body, path }: Notice) {
  const notification = new Notification(title, { tag, body, icon: "/icon.png" });
  showing.set(tag, notification);
  notification.addEventListener("close", () => showing.delete(tag));
  notification.addEventListener("click", () => {
    focus();
    go(path);
    notification.close();
  });
}
