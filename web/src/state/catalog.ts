// One query of the catalog, kept up to date and paged host by host.

import { signal } from "@preact/signals";
import { call, on } from "../gateway/session";
import type { Host, Row } from "../gateway/shapes";
import { randomId } from "../gateway/storage";
import { coalesced, problemOf, reconcile, together } from "./reconcile";

const DEEPEST_REFRESH = 400; // Rows further down than this are left as they were loaded.
const UNSETTLED_RETRY_MS = 1500;

export interface Query {
  search?: string;
  cwd?: string;
  hostIds?: string[];
  limitPerHost: number;
}

const live = new Set<Listing>();

/** Our own archive shows at once, however far down its row was. */
export function dropRow(threadId: string) {
  for (const listing of live) listing.drop(threadId);
}

export class Listing {
  readonly hosts = signal<Host[] | undefined>(undefined);
  readonly problem = signal<string | undefined>(undefined);
  #paging = new Set<string>();
  #retry: number | undefined;

  constructor(readonly query: Query) {}

  follow(): () => void {
    live.add(this);
    return together(
      reconcile(this.#refresh),
      on("sessions.catalog.changed", this.#refresh),
      () => live.delete(this),
      () => clearTimeout(this.#retry),
    );
  }

  async more(hostId: string) {
    const cursor = this.#host(hostId)?.nextCursor;
    if (!cursor || this.#paging.has(hostId)) return;
    this.#paging.add(hostId);
    try {
      const page = await this.#page(hostId, cursor);
      const host = this.#host(hostId);
      this.#paging.delete(hostId);
      if (page && host?.nextCursor === cursor) this.#put(joined(host, page));
    } catch (error) {
      this.#paging.delete(hostId);
      this.problem.value = problemOf(error);
    }
  }

  drop(threadId: string) {
    this.hosts.value = this.hosts.value?.map((host) => ({
      ...host,
      sessions: host.sessions.filter((row) => row.threadId !== threadId),
    }));
  }

  #refresh = coalesced(async () => {
    const progressId = randomId();
    const stop = on("sessions.catalog.host", (event) => {
      const [host] = event.catalog.hosts;
      if (event.progressId === progressId && host && !this.#host(host.hostId)) this.#put(host);
    });
    try {
      const { catalogs } = await call("sessions.catalog.list", { ...this.query, progressId });
      const firstPages = catalogs.flatMap((catalog) => catalog.hosts);
      const fresh = await Promise.all(firstPages.map((host) => this.#asDeepAsBefore(host)));
      this.hosts.value = fresh.map((host) => withOlderRows(host, this.#host(host.hostId)));
      this.problem.value = undefined;
      clearTimeout(this.#retry);
      if (live.has(this) && fresh.some(isIndexing)) {
        this.#retry = setTimeout(this.#refresh, UNSETTLED_RETRY_MS);
      }
    } catch (error) {
      this.problem.value = problemOf(error);
    } finally {
      stop();
    }
  });

  async #asDeepAsBefore(host: Host): Promise<Host> {
    const depth = Math.min(this.#host(host.hostId)?.sessions.length ?? 0, DEEPEST_REFRESH);
    while (host.nextCursor && !host.indexing && host.sessions.length < depth) {
      const page = await this.#page(host.hostId, host.nextCursor);
      if (!page) break;
      host = joined(host, page);
    }
    return host;
  }

  async #page(hostId: string, cursor: string): Promise<Host | undefined> {
    const params = { ...this.query, hostIds: [hostId], cursors: { [hostId]: cursor } };
    return (await call("sessions.catalog.list", params)).catalogs[0]?.hosts[0];
  }

  #host(hostId: string) {
    return this.hosts.peek()?.find((host) => host.hostId === hostId);
  }

  #put(host: Host) {
    const hosts = this.hosts.peek() ?? [];
    const at = hosts.findIndex(({ hostId }) => hostId === host.hostId);
    this.hosts.value = at < 0 ? [...hosts, host] : hosts.with(at, host);
  }
}

export const isIndexing = (host: Host) =>
  host.indexing === true || host.error?.code === "APP_SERVER_STARTING";

function joined(host: Host, page: Host): Host {
  return { ...page, sessions: [...host.sessions, ...notAmong(page.sessions, host.sessions)] };
}

function withOlderRows(fresh: Host, old: Host | undefined): Host {
  const last = fresh.sessions.at(-1);
  if (!old || !last || !fresh.nextCursor || old.sessions.length <= fresh.sessions.length) {
    return fresh;
  }
  const at = old.sessions.findIndex((row) => row.threadId === last.threadId);
  if (at < 0) return fresh;
  const older = notAmong(old.sessions.slice(at + 1), fresh.sessions);
  return { ...fresh, sessions: [...fresh.sessions, ...older], nextCursor: old.nextCursor };
}

function notAmong(rows: Row[], others: Row[]): Row[] {
  const ids = new Set(others.map((row) => row.threadId));
  return rows.filter((row) => !ids.has(row.threadId));
}
