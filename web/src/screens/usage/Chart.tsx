// Stacked bars: upright for days, and level for the largest of any other groups.

import type { TokenGroup } from "../../gateway/protocol";
import { rounded, total } from "./tokens";
import "./usage.css";

const MOST_BARS = 10;
const PARTS: [style: string, name: string, tokens: (group: TokenGroup) => number][] = [
  ["cached", "Cached input", (group) => group.cachedInput],
  ["uncached", "Other input", (group) => group.input - group.cachedInput],
  ["output", "Output", (group) => group.output],
];

interface Props {
  name: string;
  overTime: boolean;
  groups: TokenGroup[];
}

export function Chart({ name, overTime, groups }: Props) {
  const most = Math.max(1, ...groups.map(total));
  const label = `Chart of tokens by ${name.toLowerCase()}. The table has its numbers.`;
  return (
    <figure class="chart" role="img" aria-label={label}>
      {overTime ? (
        <>
          <div class="scale">{rounded(most)}</div>
          <div class="upright">
            {groups.map((group) => (
              <Bar key={group.key} group={group} most={most} />
            ))}
          </div>
          <div class="scale">
            <span>{groups[0]?.label}</span>
            {groups.length > 1 && <span>{groups.at(-1)?.label}</span>}
          </div>
        </>
      ) : (
        <div class="level">
          {groups.slice(0, MOST_BARS).map((group) => (
            <>
              <bdi>{group.label}</bdi>
              <Bar group={group} most={most} />
              <span>{rounded(total(group))}</span>
            </>
          ))}
        </div>
      )}
      <figcaption class="facts">
        {PARTS.map(([style, part]) => (
          <span>
            <i class={style} /> {part}
          </span>
        ))}
      </figcaption>
    </figure>
  );
}

function Bar({ group, most }: { group: TokenGroup; most: number }) {
  return (
    <div class="bar" title={`${group.label}: ${total(group).toLocaleString("en")} tokens`}>
      {PARTS.map(([style, , tokens]) => (
        <i class={style} style={{ flexBasis: `${(100 * tokens(group)) / most}%` }} />
      ))}
    </div>
  );
}
