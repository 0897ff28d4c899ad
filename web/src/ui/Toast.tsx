// The bar that offers to undo the last archive. The gateway says which that is, so it outlasts a
// reload, and when one is undone the one before it is offered.

import { signal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import type { Batch } from "../gateway/protocol";
import { recall, remember } from "../gateway/storage";
import { followBatches, opened, recent } from "../screens/tidy/batches";
import { UndoButton } from "../screens/tidy/UndoButton";
import { headline } from "../screens/tidy/words";
import { Icon } from "./Icon";
import { lazy } from "./lazy";
import "./toast.css";

const BatchDialog = lazy(async () => (await import("../screens/tidy/BatchDialog")).BatchDialog);

const OFFERED_MS = 10 * 60 * 1000; // After that, Tidy still has it.

const dismissedUpTo = signal(Number(recall("dismissed-batch") ?? 0));

function dismiss({ atMs }: Batch) {
  dismissedUpTo.value = atMs;
  remember("dismissed-batch", String(atMs));
}

function isOffered({ atMs, action, state, canUndo, undoes }: Batch): boolean {
  if (undoes || atMs <= dismissedUpTo.value) return false;
  return (
    state === "running" || (!!canUndo && action === "archive" && Date.now() - atMs < OFFERED_MS)
  );
}

export function Toast() {
  useEffect(followBatches, []);
  const batch = recent.value?.find(isOffered);
  const undoing = recent.value?.find((each) => each.undoes && each.undoes === batch?.id);
  const told = undoing?.state === "running" ? undoing : batch;
  return (
    <>
      <div class="toasts">
        {batch && told && (
          <div class="toast">
            <span>
              <button
                class="quiet"
                title="Show the details"
                onClick={() => (opened.value = { id: told.id })}
              >
                <bdi>{headline(told)}</bdi>
                {told.skipped.sessions > 0 && ` (${told.skipped.sessions} skipped)`}
              </button>
            </span>
            <UndoButton batch={batch} shortcut="z" />
            <button class="quiet" aria-label="Dismiss" onClick={() => dismiss(batch)}>
              <Icon name="close" />
            </button>
          </div>
        )}
      </div>
      <span class="spoken" role="status">
        {told && told.state !== "running" && `${headline(told)}. Press z to undo.`}
      </span>
      {opened.value && (
        <BatchDialog shown={opened.value} close={() => (opened.value = undefined)} />
      )}
    </>
  );
}
