import { useState } from "preact/hooks";
import { call } from "../../gateway/connection";
import type { Locator } from "../../gateway/locator";
import type { Branch, Row } from "../../gateway/protocol";
import { Refusal } from "../../gateway/socket";
import { chatPath, go } from "../../state/route";
import { lazy } from "../../ui/lazy";

const Question = lazy(async () => (await import("./Question")).Question);

const ANSWERABLE = ["CWD_MISSING", "PROVIDER_DIFFERS", "FULL_HISTORY_UNAVAILABLE"];

export type Options = Omit<Branch, keyof Locator>;

interface Hooks {
  /** The chat is about to be shown. */
  onOpened?: (sessionKey: string) => void;
  onDone?: () => void;
}

/** Open a thread's chat. `question` is a dialog while the operator must choose something first. */
export function useBranching(locator: Locator, row?: Row, { onOpened, onDone }: Hooks = {}) {
  const [asked, setAsked] = useState<{ options: Options; refusal: Refusal }>();
  const close = () => {
    setAsked(undefined);
    onDone?.();
  };
  const open = async (options: Options) => {
    try {
      const { sessionKey } = await call("sessions.catalog.continue", { ...locator, ...options });
      onOpened?.(sessionKey);
      close();
      go(chatPath(sessionKey));
    } catch (error) {
      const isNew = error instanceof Refusal && error.reason !== asked?.refusal.reason;
      if (!isNew || !ANSWERABLE.includes(error.reason)) throw error;
      setAsked({ options, refusal: error });
    }
  };
  const question = asked && (
    <Question {...asked} locator={locator} row={row} open={open} close={close} />
  );
  return { open, question };
}
