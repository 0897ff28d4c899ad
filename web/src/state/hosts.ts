// What a machine is called, and whether this device may act on it.

import { signal } from "@preact/signals";
import { otherAgent, type CatalogId } from "../gateway/catalogs";
import { call, denied, on } from "../gateway/connection";
import { AGENT_HOME, DEFAULT_HOME, LOCAL_HOST } from "../gateway/locator";
import type { HomeStatus, Host } from "../gateway/protocol";
import { coalesced, reconcile, together } from "./reconcile";
import { hostStates } from "./sessions";
import { machines } from "./shell";

const MOST_HOSTS_IN_A_CALL = 100;

export function hostLabel(hostId: string): string {
  return (
    machines.value?.find((machine) => machine.hostId === hostId)?.displayName ??
    hostStates.value.find((host) => host.hostId === hostId)?.label ??
    (hostId === LOCAL_HOST ? "the gateway" : hostId.slice(0, "node:".length + 8))
  );
}

/** The catalogs that some host has, Codex's first. */
export const catalogIds = (): CatalogId[] => [
  ...new Set<CatalogId>(["codex", ...hostStates.value.flatMap((host) => host.otherCatalogs ?? [])]),
];

const homes = signal<Record<string, HomeStatus[] | undefined>>({});
const askedAbout = new Set<string>();

export function noteHomes({ hostId, homes: listed }: Host) {
  if (listed ?? homes.peek()[hostId]) homes.value = { ...homes.peek(), [hostId]: listed };
}

const refreshHomes = coalesced(async () => {
  const hostIds = [...askedAbout].slice(-MOST_HOSTS_IN_A_CALL);
  if (!hostIds.length || denied("write")) return;
  await call("sessions.catalog.list", { catalogId: "codex", hostIds, limitPerHost: 1 }).then(
    ({ catalogs }) => catalogs[0]?.hosts.forEach(noteHomes),
    () => {}, // A home then goes by its id.
  );
});

export const followHomes = () =>
  together(reconcile(refreshHomes), on("node.changed", refreshHomes));

/** A host's homes, if it has several. Only the hosts that a view wants to know of are asked. */
export function homesOn(hostId: string): HomeStatus[] | undefined {
  if (!askedAbout.has(hostId)) {
    askedAbout.add(hostId);
    refreshHomes();
  }
  return homes.value[hostId];
}

/** The only home has no name. One that its host does not list just now goes by its id. */
export function homeLabel(hostId: string, homeId?: string): string | undefined {
  if (!homeId || otherAgent({ sourceHomeId: homeId })) return undefined;
  if (homeId === AGENT_HOME) return "Pilothouse";
  const label = homesOn(hostId)?.find(({ id }) => id === homeId)?.label;
  return label ?? (homeId === DEFAULT_HOME ? undefined : homeId);
}

export const mayActOn = (hostId: string) => !denied(hostId === LOCAL_HOST ? "write" : "admin");

export const controlled = () =>
  machines.value?.filter(({ control, hostId }) => control && mayActOn(hostId)) ?? [];
