import { call } from "../../gateway/connection";
import type { Locator } from "../../gateway/locator";
import { go, listFilters, threadPath } from "../../state/route";
import { useAnswerFor } from "../../ui/hooks";
import { Icon } from "../../ui/Icon";
import { Problem } from "../../ui/Notice";
import { hitKey, hitPath, KINDS, type Sought } from "./hits";

interface Props {
  session: Locator;
  sought: Sought;
  /** The transcript was read, and does not have the item. */
  missing: boolean;
}

/** Steps through a session's matches, and round from its last to its first. */
export function MatchBar({ session, sought, missing }: Props) {
  const { query, kind, threadId } = sought;
  const { answer, problem } = useAnswerFor(query, () =>
    call("sessions.catalog.matches", { ...session, query }),
  );
  const hits = answer?.hits ?? [];
  const at = hits.findIndex((hit) => hitKey(hit) === hitKey(sought));
  const show = (place: number) =>
    go(hitPath(session, query, hits.at(place % hits.length)), { replace: true });
  return (
    <>
      <div class="match-bar" role="group" aria-label="Matches">
        <span role="status">
          {at >= 0 && <strong>{`${at + 1} of ${hits.length}`}</strong>} {KINDS[kind]}
          {threadId && " of a sub-agent"}
        </span>
        <button
          class="quiet"
          aria-label="Previous match"
          aria-keyshortcuts=","
          disabled={!hits.length}
          onClick={() => show(Math.max(at, 0) - 1)}
        >
          <Icon name="up" />
        </button>
        <button
          class="quiet"
          aria-label="Next match"
          aria-keyshortcuts="."
          disabled={!hits.length}
          onClick={() => show(at + 1)}
        >
          <Icon name="down" />
        </button>
        <a href={threadPath(session, listFilters())}>Go to the end</a>
      </div>
      <Problem text={missing ? "This session no longer has that match." : problem} />
    </>
  );
}
