import { Marked } from "../../content/Marked";
import { locate, samePlace } from "../../gateway/locator";
import type { Hit } from "../../gateway/protocol";
import { openPlace } from "../../state/route";
import { Fold } from "../../ui/Fold";
import { Icon } from "../../ui/Icon";
import { InFolder, InHome } from "../../ui/OnHost";
import { age, moment, titleOf } from "../../ui/words";
import { Restore } from "../tidy";
import { hitPath, KINDS } from "./hits";
import { plainText } from "./query";
import { forksOf, isChat, type Result } from "./search";

interface Props extends Result {
  query: string;
}

/** The row opens its best match. Each further snippet is a link to its own. */
export function ResultRow({ host, row, query }: Props) {
  const locator = locate(host.hostId, row);
  const { hits = [], matches, snippet } = row;
  const [best, ...others] = hits.filter((hit) => hit.itemId);
  // A host that names no hits names no words either.
  const typed = hits.length ? [] : plainText(query).split(" ");
  const inTitle = [...typed, ...hits.flatMap((hit) => hit.words ?? [])];
  const forks = forksOf(row);
  const at = (row.recencyAt ?? row.updatedAt ?? 0) * 1000;
  return (
    <div class="result">
      <a
        class="row"
        href={hitPath(locator, query, best)}
        aria-current={samePlace(locator, openPlace.value) ? "page" : undefined}
      >
        <strong dir="auto">
          <Marked text={titleOf(row)} words={inTitle} />
        </strong>
        <time title={moment(at)}>{age(at)}</time>
        <span class="facts">
          <span title={host.label}>
            <Icon name="machine" /> <bdi>{host.label}</bdi>
          </span>
          <InHome {...locator} />
          <InFolder cwd={row.cwd} />
          {!!matches && <span>{matches === 1 ? "1 match" : `${matches} matches`}</span>}
          {!matches && hits.length > 0 && <span>By meaning</span>}
          {isChat(row) && <span class="tag">Chat</span>}
          {row.archived && <span class="tag urgent">Archived</span>}
        </span>
        {best && <Snippet hit={best} />}
        {snippet && !hits.length && (
          <span class="snippet" dir="auto">
            <Marked text={snippet} words={typed} />
          </span>
        )}
      </a>
      {others.map((hit) => (
        <a class="hit" href={hitPath(locator, query, hit)}>
          <Snippet hit={hit} />
        </a>
      ))}
      {row.archived && <Restore locator={locator} name={titleOf(row)} />}
      {forks.length > 0 && (
        <Fold
          summary={forks.length === 1 ? "Also in 1 branch" : `Also in ${forks.length} branches`}
          body={() =>
            forks.map((fork) => (
              <p key={fork.threadId}>
                <a href={hitPath(locate(host.hostId, fork), query, best)} dir="auto">
                  {fork.name ?? `Branch ${fork.threadId.slice(-8)}`}
                </a>{" "}
                {isChat(fork) && <span class="tag">Chat</span>}
              </p>
            ))
          }
        />
      )}
    </div>
  );
}

function Snippet({ hit }: { hit: Hit }) {
  return (
    <span class={`snippet in-${hit.kind}`}>
      <span class="kind">
        {KINDS[hit.kind]}
        {hit.threadId && " of a sub-agent"}
      </span>{" "}
      <bdi>
        <Marked text={hit.snippet} words={hit.words ?? []} />
      </bdi>
    </span>
  );
}
