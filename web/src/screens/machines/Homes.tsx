import { Listing } from "../../state/catalog";
import { useStore } from "../../ui/hooks";
import { Icon } from "../../ui/Icon";
import { Sentence } from "../../ui/Notice";

const HINT = "For another login's sessions, run `pilothouse homes add PATH` on its machine.";

export function Homes() {
  const listing = useStore(() => new Listing({ limitPerHost: 1 }), []);
  const hosts = listing.hosts.value?.filter(({ connected }) => connected);
  return hosts?.length ? (
    <section class="part" aria-label="Codex homes">
      <h2>Codex homes</h2>
      <p>
        <Sentence text={HINT} />
      </p>
      {hosts.map(({ hostId, label, homes, error }) => (
        <div key={hostId} class="homes">
          <h3 dir="auto">{label}</h3>
          {homes?.map((home) => (
            <p key={home.id} class="facts">
              <span>
                <Icon name="home" /> <bdi>{home.label}</bdi>
              </span>
              {home.label.toLowerCase() !== home.id && <span>ID {home.id}</span>}
              {home.error && <span class="tag urgent">Unavailable</span>}
            </p>
          ))}
          {!homes && <p class="facts">{error ? "Unknown just now" : "Only the default one"}</p>}
        </div>
      ))}
    </section>
  ) : null;
}
