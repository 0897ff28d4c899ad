import { useEffect, useMemo, useState } from "preact/hooks";
import { on, status } from "../gateway/connection";
import type { Events } from "../gateway/protocol";
import { coalesced, problemOf, reconcile, together } from "../state/reconcile";

/** Make a store, and have it follow the gateway for as long as its inputs stay the same. */
export function useStore<S extends { follow(): () => void }>(make: () => S, inputs: unknown[]): S {
  const store = useMemo(make, inputs);
  useEffect(() => store.follow(), [store]);
  return store;
}

interface Answer<A> {
  answer?: A;
  problem?: string;
}

/** Ask the gateway now, and again whenever its answer may have gone stale, as after `events`. */
export function useAnswer<A>(ask: () => Promise<A>, ...events: (keyof Events)[]): Answer<A> {
  return useAnswerFor("", ask, ...events);
}

/** The same, for a question that changes with its `subject`. */
export function useAnswerFor<A>(
  subject: string,
  ask: () => Promise<A>,
  ...events: (keyof Events)[]
): Answer<A> {
  const [states, setStates] = useState<Record<string, Answer<A>>>({});
  const refresh = () =>
    ask().then(
      (answer) => setStates((old) => ({ ...old, [subject]: { answer } })),
      (error) =>
        setStates((old) => ({ ...old, [subject]: { ...old[subject], problem: problemOf(error) } })),
    );
  useEffect(() => {
    const again = coalesced(refresh);
    return together(reconcile(again), ...events.map((event) => on(event, again)));
  }, [subject]);
  return states[subject] ?? {};
}

export interface Action {
  busy: boolean;
  error?: Error;
  run(work: () => Promise<unknown>): void;
  forgetError(): void;
}

/** Something that the operator set off: one at a time, and its failure is kept to be shown. */
export function useAction(): Action {
  const [state, setState] = useState<{ busy: boolean; error?: Error }>({ busy: false });
  const online = status.value === "online";
  useEffect(() => {
    if (online) setState((now) => (now.error && !problemOf(now.error) ? { busy: false } : now));
  }, [online]);
  const run = (work: () => Promise<unknown>) => {
    if (state.busy) return;
    setState({ busy: true });
    work().then(
      () => setState({ busy: false }),
      (error: Error) => setState({ busy: false, error }),
    );
  };
  const forgetError = () => setState((now) => (now.error ? { busy: false } : now));
  return { ...state, run, forgetError };
}
