// Where work came from, and where it went.

import type { MovedFrom, MovedTo } from "../../gateway/protocol";
import { chatPath, threadPath } from "../../state/route";
import { Icon } from "../../ui/Icon";

export const originPath = ({ sessionKey, hostId, threadId = "", sourceHomeId }: MovedFrom) =>
  sessionKey ? chatPath(sessionKey) : threadPath({ hostId, threadId, sourceHomeId });

/** Of a machine's several branches, the link leads to the last used. */
export function Moved({ from, to = [] }: { from?: MovedFrom; to?: MovedTo[] }) {
  const newest = to.filter((each) => each === to.find(({ hostId }) => hostId === each.hostId));
  return from || newest.length ? (
    <p class="moved">
      {from && (
        <a href={originPath(from)}>
          <Icon name="machine" />
          Came from <bdi>{from.hostLabel}</bdi>
        </a>
      )}
      {newest.map(({ sessionKey, hostLabel }) => (
        <a key={sessionKey} href={chatPath(sessionKey)}>
          <Icon name="machine" />
          Continued on <bdi>{hostLabel}</bdi>
        </a>
      ))}
    </p>
  ) : null;
}
