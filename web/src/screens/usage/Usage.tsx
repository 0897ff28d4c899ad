// Where the tokens went. The period and the grouping live in the address.

import { useState } from "preact/hooks";
import { call } from "../../gateway/connection";
import type { TokenGroup } from "../../gateway/protocol";
import { filter, setFilters } from "../../state/route";
import { Heading } from "../../ui/Heading";
import { useAnswerFor } from "../../ui/hooks";
import { Empty, Problem, Sentence, Waiting } from "../../ui/Notice";
import { Chart } from "./Chart";
import { rounded, daysAgo, everyDay, sum, total } from "./tokens";

const GROUPINGS = [
  ["day", "Day"],
  ["project", "Project"],
  ["model", "Model"],
  ["host", "Machine"],
  ["session", "Session"],
] as const;
const PERIODS = [
  ["1", "Today"],
  ["7", "Last 7 days"],
  ["30", "Last 30 days"],
  ["90", "Last 90 days"],
  ["365", "Last 365 days"],
  ["all", "All time"],
] as const;
const ROWS_AT_FIRST = 100;

export function Usage() {
  const [by, name] = GROUPINGS.find(([each]) => each === filter("by")) ?? GROUPINGS[0];
  const [days] = PERIODS.find(([each]) => each === filter("days")) ?? PERIODS[2];
  const since = days === "all" ? undefined : daysAgo(Number(days) - 1);
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  const { answer, problem } = useAnswerFor(`${by} ${since}`, () =>
    call("usage.report", { by, since, timeZone }),
  );
  const groups = answer?.groups ?? [];
  return (
    <section class="detail" aria-label="Usage">
      <Heading title="Usage">
        <span>Tokens on all machines</span>
        <span>Days in {timeZone}</span>
      </Heading>
      <div class="scroller" tabIndex={0}>
        <div class="scrolled tokens">
          <div class="choices">
            <div class="views" role="group" aria-label="Group by">
              {GROUPINGS.map(([each, label]) => (
                <a href={`/usage?by=${each}&days=${days}`} aria-current={each === by || undefined}>
                  {label}
                </a>
              ))}
            </div>
            <select
              aria-label="Period"
              value={days}
              onChange={({ currentTarget }) => setFilters({ days: currentTarget.value })}
            >
              {PERIODS.map(([each, label]) => (
                <option value={each}>{label}</option>
              ))}
            </select>
          </div>
          <Problem text={problem} />
          {answer?.notices?.map((notice) => (
            <p class="remark">
              <Sentence text={notice} />
            </p>
          ))}
          {!answer && !problem && <Waiting text="Counting…" />}
          {answer && !groups.length && (
            <Empty title="No tokens in this period">Choose a longer one.</Empty>
          )}
          {groups.length > 0 && (
            <>
              <Chart
                name={name}
                overTime={by === "day"}
                groups={by === "day" ? everyDay(groups, since) : groups}
              />
              <Table key={by} name={name} groups={by === "day" ? groups.toReversed() : groups} />
            </>
          )}
        </div>
      </div>
    </section>
  );
}

function Table({ name, groups }: { name: string; groups: TokenGroup[] }) {
  const [limit, setLimit] = useState(ROWS_AT_FIRST);
  return (
    <>
      <table aria-label={`Tokens by ${name.toLowerCase()}`}>
        <thead>
          <tr>
            {[name, "Input", "Cached", "Output", "Total"].map((heading) => (
              <th scope="col">{heading}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          <Line group={sum(groups)} />
          {groups.slice(0, limit).map((group) => (
            <Line key={group.key} group={group} />
          ))}
        </tbody>
      </table>
      {groups.length > limit && (
        <button class="quiet wide" onClick={() => setLimit(Infinity)}>
          Show all {groups.length.toLocaleString("en")}
        </button>
      )}
    </>
  );
}

function Line({ group }: { group: TokenGroup }) {
  return (
    <tr>
      <th scope="row">
        <bdi>{group.label}</bdi>
      </th>
      {[group.input, group.cachedInput, group.output, total(group)].map((tokens) => (
        <td title={tokens.toLocaleString("en")}>{rounded(tokens)}</td>
      ))}
    </tr>
  );
}
