import { signal } from "@preact/signals";
import type { ComponentType } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { Dialog } from "./Dialog";

/** A component whose code is fetched when it is first drawn, so that the first view stays small. */
export function lazy<P extends object>(load: () => Promise<ComponentType<P>>) {
  const loaded = signal<ComponentType<P> | undefined>(undefined);
  const failed = signal(false);
  const fetchOnce = () => {
    if (loaded.peek()) return;
    load().then(
      (component) => (loaded.value = component),
      () => (failed.value = true),
    );
  };
  return (props: P & { close?: () => void }) => {
    useLayoutEffect(fetchOnce, []);
    const Loaded = loaded.value;
    if (Loaded) return <Loaded {...props} />;
    const close = () => {
      failed.value = false;
      props.close?.();
    };
    return failed.value ? <NotLoaded close={close} /> : null;
  };
}

function NotLoaded({ close }: { close: () => void }) {
  return (
    <Dialog title="This part of the page did not load" onClose={close}>
      <p>The gateway is out of reach, or was upgraded. Reload the page when it runs.</p>
      <div class="buttons">
        <button onClick={close}>Close</button>
        <button class="primary" onClick={() => location.reload()}>
          Reload
        </button>
      </div>
    </Dialog>
  );
}
