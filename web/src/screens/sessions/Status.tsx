import { placeOf, samePlace, sameThread, type Locator } from "../../gateway/locator";
import type { Row } from "../../gateway/protocol";
import { opened } from "../../state/opened";
import { isLive } from "../../state/sessions";
import { requests, terminalOf } from "../../state/shell";
import { STATES, statusOf } from "../../ui/words";

interface Props {
  locator: Locator;
  row: Row;
  /** Say nothing where nothing is known, as is so of most rows of a list. */
  ifKnown?: boolean;
}

export function Status({ locator, row, ifKnown }: Props) {
  const asksHere = !!requests.value?.some((request) => sameThread(locator, terminalOf(request)));
  const isAsking = asksHere || !!row.activeFlags?.length;
  if (!isAsking && row.status === "notLoaded" && !row.activity) {
    if (ifKnown) return null;
    const session = opened.value;
    if (session && samePlace(locator, placeOf(session)) && !isLive(session)) {
      return <span class={`status ${session.state}`}>{STATES[session.state]}</span>;
    }
  }
  const [name, grounds] = statusOf(row, asksHere);
  return (
    <span class={`status ${isAsking ? "asking" : (row.activity ?? row.status)}`} title={grounds}>
      {name}
    </span>
  );
}
