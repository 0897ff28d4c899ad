import { Empty, Problem, Waiting } from "../../ui/Notice";
import { Windowed } from "../../ui/Windowed";
import { Gaps } from "./Gaps";
import { filterIn } from "./query";
import { ResultRow } from "./ResultRow";
import { resultKey, type Search } from "./search";

export function Results({ search }: { search: Search }) {
  const [hosts, results] = [search.hosts.value, search.results.value];
  const hasMore = hosts.some((host) => host.nextCursor);
  const problem = search.problem.value;
  return (
    <>
      <Problem text={problem} />
      <Windowed
        key={search.query}
        label="Results"
        ofRows
        blocks={results.map((result) => ({ ...result, key: resultKey(result) }))}
        draw={(result) => <ResultRow {...result} query={search.query} />}
        before={<Gaps hosts={hosts} />}
        onNearEnd={hasMore && !problem ? () => void search.more() : undefined}
        after={
          hasMore ? (
            <button class="quiet wide more" onClick={() => search.more()}>
              Show more
            </button>
          ) : search.pending.value ? (
            !problem && <Waiting text="Searching…" />
          ) : (
            !results.length &&
            !search.mayYetFind && (
              <Empty title="Nothing matches">
                A session must have all the words. Try fewer words or filters.
                {filterIn(search.query, "is") === "archived" && (
                  <>
                    {" "}
                    <a href="/tidy?show=archived">Tidy</a> also has the archived sessions of a
                    machine that allows control but not search.
                  </>
                )}
              </Empty>
            )
          )
        }
      />
    </>
  );
}
