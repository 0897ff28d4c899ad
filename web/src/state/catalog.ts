// One query of the catalog, kept up to date and paged host by host.

import { signal } from "@preact/signals";
import type { CatalogId } from "../gateway/catalogs";
import { call, on } from "../gateway/connection";
import { LOCAL_HOST, locate, rowKey, sameThread, type Locator } from "../gateway/locator";
import type { HomeStatus, Host, ListRows, Row } from "../gateway/protocol";
import { randomId } from "../gateway/storage";
import { noteHomes } from "./hosts";
import { coalesced, problemOf, reconcile, together } from "./reconcile";
import { dropSession } from "./sessions";

const DEEPEST_REFRESH = 400; // Rows further down than this are left as they were loaded.
const UNSETTLED_RETRY_MS = 1500;

export interface Query {
  project?: string;
  cwd?: string;
  hostIds?: string[];
  limitPerHost: number;
}

const live = new Set<Listing>();

/** Our own archive shows at once, however far down its row was. */
export function dropRow(locator: Locator) {
  for (const listing of live) listing.drop(locator);
  dropSession(locator);
}

/** A host that names no folders has those of its newest rows. */
export async function foldersOn(hostId: string): Promise<string[]> {
  const limitPerHost = hostId === LOCAL_HOST ? 1 : 50;
  const params: ListRows = {
    catalogId: "codex",
    hostIds: [hostId],
    limitPerHost,
    withFolders: true,
  };
  const host = (await call("sessions.catalog.list", params)).catalogs[0]?.hosts[0];
  return host?.folders?.length
    ? host.folders
    : (host?.sessions.flatMap((row) => row.cwd ?? []) ?? []);
}

export class Listing {
  readonly hosts = signal<Host[] | undefined>(undefined);
  readonly problem = signal<string | undefined>(undefined);
  #paging = new Set<string>();
  #refreshers = new Map<string, () => void>();

  constructor(
    readonly query: Query,
    readonly catalogId: CatalogId = "codex",
  ) {}

  follow(): () => void {
    live.add(this);
    return together(
      reconcile(this.#refresh),
      on("sessions.catalog.changed", ({ hostId }) => this.#refreshHost(hostId)),
      () => live.delete(this),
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
      this.#fail(error);
    }
  }

  drop(locator: Locator) {
    this.hosts.value = this.hosts.value?.map((host) => ({
      ...host,
      sessions: host.sessions.filter((row) => !sameThread(locator, locate(host.hostId, row))),
    }));
  }

  #refresh = coalesced(async () => {
    const progressId = randomId();
    const stop = on("sessions.catalog.host", (event) => {
      const [host] = event.catalog.hosts;
      if (event.progressId === progressId && host) this.#take(host).catch(this.#fail);
    });
    try {
      const order = (await this.#ask({ progressId })).map((host) => host.hostId);
      this.hosts.value = order.flatMap((hostId) => this.#host(hostId) ?? []);
      this.problem.value = undefined;
    } catch (error) {
      this.#fail(error);
    } finally {
      stop();
    }
  });

  /** Each host is asked by itself, so that a slow one holds up no other. */
  #refreshHost(hostId: string) {
    if (!live.has(this) || this.query.hostIds?.includes(hostId) === false) return;
    const refresh = () =>
      this.#page(hostId)
        .then((host) => host && this.#take(host))
        .catch(this.#refresh); // It may have been revoked.
    if (!this.#refreshers.has(hostId)) this.#refreshers.set(hostId, coalesced(refresh));
    this.#refreshers.get(hostId)?.();
  }

  async #take(firstPage: Host) {
    const { hostId } = firstPage;
    const fresh = this.#host(hostId) ? await this.#asDeepAsBefore(firstPage) : firstPage;
    this.#put(withOlderRows(fresh, this.#host(hostId)));
    if (isIndexing(fresh) || fresh.homes?.some(isStarting))
      setTimeout(() => this.#refreshHost(hostId), UNSETTLED_RETRY_MS);
  }

  #fail = (error: unknown) => void (this.problem.value = problemOf(error));

  async #asDeepAsBefore(host: Host): Promise<Host> {
    const depth = Math.min(this.#host(host.hostId)?.sessions.length ?? 0, DEEPEST_REFRESH);
    while (host.nextCursor && !host.indexing && host.sessions.length < depth) {
      const page = await this.#page(host.hostId, host.nextCursor);
      if (!page) break;
      host = joined(host, page);
    }
    return host;
  }

  async #page(hostId: string, cursor?: string): Promise<Host | undefined> {
    const cursors = cursor ? { [hostId]: cursor } : undefined;
    return (await this.#ask({ hostIds: [hostId], cursors }))[0];
  }

  async #ask(paging: Pick<ListRows, "hostIds" | "cursors" | "progressId">): Promise<Host[]> {
    const { query, catalogId } = this;
    const { catalogs } = await call("sessions.catalog.list", { ...query, catalogId, ...paging });
    return catalogs.flatMap(({ hosts }) => hosts);
  }

  #host(hostId: string) {
    return this.hosts.peek()?.find((host) => host.hostId === hostId);
  }

  #put(host: Host) {
    if (this.catalogId === "codex") noteHomes(host);
    const hosts = this.hosts.peek() ?? [];
    const at = hosts.findIndex(({ hostId }) => hostId === host.hostId);
    const added = host.kind === "gateway" ? [host, ...hosts] : [...hosts, host];
    this.hosts.value = at < 0 ? added : hosts.with(at, host);
  }
}

/** The same query of several catalogs. */
export class Listings {
  readonly each: Listing[];

  constructor(query: Query, catalogIds: CatalogId[]) {
    this.each = catalogIds.map((id) => new Listing(query, id));
  }

  follow(): () => void {
    return together(...this.each.map((listing) => listing.follow()));
  }

  /** Each host's pages together, Codex's first. A host that is offline says so only once. */
  get byHost(): Section[][] | undefined {
    if (!this.each[0]?.hosts.value) return undefined;
    const all = this.each.flatMap(
      (listing) => listing.hosts.value?.map((host) => ({ listing, host })) ?? [],
    );
    return [...new Set(all.map(({ host }) => host.hostId))].map((hostId) =>
      all
        .filter(({ host }) => host.hostId === hostId)
        .filter(({ host }, at) => !at || host.connected),
    );
  }
}

export interface Section {
  listing: Listing;
  host: Host;
}

export const isRunning = (row?: Row) => row?.status === "active" || row?.activity === "running";

export const isStarting = ({ error }: Host | HomeStatus) => error?.code === "APP_SERVER_STARTING";

export const isIndexing = (host: Host) => host.indexing === true || isStarting(host);

export function joined(host: Host, page: Host): Host {
  return { ...page, sessions: [...host.sessions, ...notAmong(page.sessions, host.sessions)] };
}

function withOlderRows(fresh: Host, old: Host | undefined): Host {
  const last = fresh.sessions.at(-1);
  if (!old || !last || !fresh.nextCursor || old.sessions.length <= fresh.sessions.length) {
    return fresh;
  }
  const at = old.sessions.findIndex((row) => rowKey(row) === rowKey(last));
  if (at < 0) return fresh;
  const older = notAmong(old.sessions.slice(at + 1), fresh.sessions);
  return { ...fresh, sessions: [...fresh.sessions, ...older], nextCursor: old.nextCursor };
}

function notAmong(rows: Row[], others: Row[]): Row[] {
  const keys = new Set(others.map(rowKey));
  return rows.filter((row) => !keys.has(rowKey(row)));
}

/** A sub-agent's thread, or a run of `codex exec`, is found only by its id. */
export const isListed = (row: Row) => row.blocked?.archive !== "NOT_FOUND";
