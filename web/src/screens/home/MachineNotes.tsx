// Why Home may lack some machine's sessions. It takes a line, however many machines it is about.

import type { HostState } from "../../gateway/protocol";
import { hostStates } from "../../state/sessions";
import { Fold } from "../../ui/Fold";
import { Sentence, Waiting } from "../../ui/Notice";

export const isLoading = ({ loading, error }: HostState) =>
  error ? error.code === "APP_SERVER_STARTING" : loading;

export function MachineNotes({ hostId }: { hostId?: string }) {
  const hosts = hostStates.value.filter((host) => !hostId || host.hostId === hostId);
  const loading = hosts.filter(isLoading);
  const missing = hosts.filter((host) => !isLoading(host) && (host.error || !host.connected));
  const trouble = missing.some(({ connected }) => connected) ? "unavailable" : "offline";
  return (
    <div class="gaps">
      {loading.length > 0 && <Waiting text={`Loading the sessions of ${named(loading)}…`} />}
      {missing.length > 0 && (
        <Fold
          summary={`${named(missing)} ${missing.length > 1 ? "are" : "is"} ${trouble}`}
          body={() =>
            missing.map((host) => (
              <p key={host.hostId}>
                <bdi>{host.label}</bdi>: <Sentence text={host.error?.message ?? "It is offline."} />
              </p>
            ))
          }
        />
      )}
    </div>
  );
}

const named = (hosts: HostState[]) =>
  hosts.length > 1 ? `${hosts.length} machines` : hosts[0]!.label;
