// When the page asks the gateway again for what it shows.

import { effect, untracked } from "@preact/signals";
import { status } from "../gateway/connection";

const EVERY_MS = 25_000;
const RESTS_PER_WORK = 5;

/** Run `refresh` whenever the link comes up, on focus, and regularly while the page is visible. */
export function reconcile(refresh: () => void): () => void {
  const ifWatched = () => status.peek() === "online" && !document.hidden && refresh();
  const stop = new AbortController();
  const timer = setInterval(ifWatched, EVERY_MS);
  addEventListener("focus", ifWatched, stop);
  document.addEventListener("visibilitychange", ifWatched, stop);
  const unwatch = effect(() => void (status.value === "online" && untracked(refresh)));
  return () => {
    stop.abort();
    clearInterval(timer);
    unwatch();
  };
}

/** Do `work` over and over while the page is visible. The longer it takes, the longer the rests. */
export function poll(work: () => Promise<unknown>, restMs: number): () => void {
  let timer: number | undefined;
  const tick = async () => {
    const began = performance.now();
    if (status.peek() === "online" && !document.hidden) await work();
    const rest = Math.min(RESTS_PER_WORK * (performance.now() - began), EVERY_MS);
    if (timer !== undefined) timer = setTimeout(tick, Math.max(restMs, rest));
  };
  timer = setTimeout(tick, restMs);
  return () => {
    clearTimeout(timer);
    timer = undefined;
  };
}

/** However often it is asked for meanwhile, the work runs once more after the run in progress. */
export function coalesced(work: () => Promise<void>): () => void {
  let running = false;
  let again = false;
  const run = () => {
    again = running;
    if (running) return;
    running = true;
    void work().finally(() => {
      running = false;
      if (again) run();
    });
  };
  return run;
}

/** The same, with a rest after each run, for work that a busy fleet asks for without a pause. */
export const paced = (work: () => Promise<unknown>, restMs: number) =>
  coalesced(() => work().then(() => new Promise((resolve) => setTimeout(resolve, restMs))));

export const together =
  (...stops: (() => void)[]) =>
  () =>
    stops.forEach((stop) => stop());

/** The banner tells of a lost link already, and the next reconciling makes up for it. */
export function problemOf(error: unknown): string | undefined {
  if (error instanceof Error && "reason" in error && error.reason === "OFFLINE") return undefined;
  return error instanceof Error ? error.message : String(error);
}
