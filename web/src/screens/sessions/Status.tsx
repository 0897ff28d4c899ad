import { sameThread, type Locator } from "../../gateway/locator";
import type { Row } from "../../gateway/protocol";
import { requests, terminalOf } from "../../state/shell";
import { statusOf } from "../../ui/words";

export function Status({ locator, row }: { locator: Locator; row: Row }) {
  const asksHere = !!requests.value?.some((request) => sameThread(locator, terminalOf(request)));
  const [name, grounds] = statusOf(row, asksHere);
  return (
    <span
      class={`status ${asksHere || row.activeFlags?.length ? "asking" : (row.activity ?? row.status)}`}
      title={grounds}
    >
      {name}
    </span>
  );
}
