// What other screens show of the ways of a prompt. The rest is loaded when it is needed.

import { signal } from "@preact/signals";
import { denied } from "../../gateway/connection";
import type { Chat } from "../../gateway/protocol";
import { mayActOn } from "../../state/hosts";
import { lazy } from "../../ui/lazy";
import type { Origin } from "./TryDialog";

const TryDialog = lazy(async () => (await import("./TryDialog")).TryDialog);

/** What the ways would start from, while the dialog is open. */
const asked = signal<Origin | undefined>(undefined);

export const triesPath = (id: string) => `/tries/${id}`;

export const mayTryOn = (hostId: string) => !denied("approvals") && mayActOn(hostId);

export function NewTries() {
  const origin = asked.value;
  return origin ? <TryDialog origin={origin} close={() => (asked.value = undefined)} /> : null;
}

export function TryButton({ origin, onClick }: { origin: Origin; onClick?: () => void }) {
  const ask = () => {
    onClick?.();
    asked.value = origin;
  };
  return mayTryOn(origin.hostId) ? (
    <button type="button" onClick={ask}>
      Try several ways…
    </button>
  ) : null;
}

export function CompareLink({ chat: { comparisonId } }: { chat: Chat }) {
  return comparisonId ? <a href={triesPath(comparisonId)}>Compare the ways</a> : null;
}
