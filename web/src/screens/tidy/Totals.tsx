import { useState } from "preact/hooks";
import type { Amounts, Total } from "../../gateway/protocol";
import { filter, setFilters } from "../../state/route";
import { Sentence } from "../../ui/Notice";
import { size } from "./words";

const ROWS_AT_FIRST = 8;

/** Each name narrows the list to its own sessions, by the filter `by`. */
export function Totals({ name, by, totals }: { name: string; by: string; totals: Total[] }) {
  const [limit, setLimit] = useState(ROWS_AT_FIRST);
  const other = totals.reduce((sum, total) => sum + (total.otherBytes ?? 0), 0);
  if (!totals.length) return null;
  return (
    <div>
      <table aria-label={`Disk by ${name.toLowerCase()}`}>
        <thead>
          <tr>
            {[name, "Not archived", "Archived"].map((heading) => (
              <th scope="col">{heading}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {totals.slice(0, limit).map(({ id, label, listed, archived, error }) => (
            <tr key={id}>
              <th scope="row">
                <button
                  class="quiet"
                  aria-pressed={filter(by) === id}
                  onClick={() => setFilters({ [by]: filter(by) === id ? "" : id })}
                >
                  <bdi>{label}</bdi>
                </button>
              </th>
              {error ? (
                <td colSpan={2} class="unmeasured">
                  <Sentence text={error.message} />
                </td>
              ) : (
                [listed, archived].map((amounts) => <Cell {...amounts} />)
              )}
            </tr>
          ))}
        </tbody>
      </table>
      {totals.length > limit && (
        <button class="quiet wide" onClick={() => setLimit(Infinity)}>
          Show all {totals.length.toLocaleString("en")}
        </button>
      )}
      {other > 0 && (
        <p class="remark">
          Another {size(other)} belongs to sessions that no list has, such as those of scripts.
        </p>
      )}
    </div>
  );
}

function Cell({ sessions, bytes }: Amounts) {
  if (!sessions) return <td>–</td>;
  return (
    <td>
      {size(bytes)} <small>in {sessions.toLocaleString("en")}</small>
    </td>
  );
}
