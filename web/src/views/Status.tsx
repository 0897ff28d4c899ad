import type { Row } from "../gateway/shapes";
import { statusOf } from "../ui/words";

export function Status({ row }: { row: Row }) {
  const [name, grounds] = statusOf(row);
  return (
    <span class={`status ${row.activity ?? row.status}`} title={grounds}>
      {name}
    </span>
  );
}
