// Why the results may be incomplete.

import { Fold } from "../../ui/Fold";
import { Problem, Sentence, Waiting } from "../../ui/Notice";
import { HomeState } from "../sessions/HomeState";
import { isGrowing, type Searched } from "./search";

export function Gaps({ hosts }: { hosts: Searched[] }) {
  const answered = hosts.filter((host) => !isGrowing(host));
  return (
    <div class="gaps">
      {hosts.map((host) => (
        <Indexing key={host.hostId} host={host} />
      ))}
      <Limited
        hosts={answered.filter((host) => host.titlesOnly)}
        says={["gives only title matches", "give only title matches"]}
      />
      <Limited
        hosts={answered.filter((host) => host.notice)}
        says={["was searched in part", "were searched in part"]}
      />
      <Limited
        hosts={answered.filter((host) => host.error && !host.titlesOnly)}
        says={["was not searched", "were not searched"]}
      />
      {hosts.flatMap(({ homes = [] }) => homes.map((home) => <HomeState home={home} />))}
    </div>
  );
}

function Indexing({ host }: { host: Searched }) {
  const { done = 0, total = 0, fault } = host.progress ?? {};
  const share = total
    ? ` at ${done.toLocaleString("en")} of ${total.toLocaleString("en")} sessions`
    : "";
  if (fault) return <Problem text={`${host.label} stopped indexing${share}. ${fault}`} />;
  return isGrowing(host) ? (
    <div class="indexing">
      <Waiting text={`${host.label} is indexing${share && `,${share}`}. Results fill in.`} />
      {total > 0 && <progress aria-label="Indexed" value={done} max={total} />}
    </div>
  ) : null;
}

/** It takes one line however many hosts it is about, as it stands above every search. */
function Limited({ hosts, says }: { hosts: Searched[]; says: [one: string, several: string] }) {
  const [first, second] = hosts;
  return first ? (
    <Fold
      summary={second ? `${hosts.length} machines ${says[1]}` : `${first.label} ${says[0]}`}
      body={() =>
        hosts.map(({ hostId, label, error, notice = "" }) => (
          <p key={hostId}>
            <bdi>{label}</bdi>: <Sentence text={error?.message ?? notice} />
          </p>
        ))
      }
    />
  ) : null;
}
