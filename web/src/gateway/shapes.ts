// The parts of the wire that the page uses. See docs/wire.md.

export const LOCAL_HOST = "gateway:local";

export type Raw = Record<string, unknown>;

export interface Locator {
  hostId: string;
  threadId: string;
}

export interface Row {
  threadId: string;
  status: string;
  canContinue: boolean;
  canArchive: boolean;
  name?: string;
  cwd?: string;
  createdAt?: number;
  recencyAt?: number;
  source?: string;
  gitBranch?: string;
  sessionKey?: string;
  activeFlags?: string[];
  activity?: "running" | "open" | "unfinished";
  snippet?: string;
  newerThanBranch?: boolean;
  blocked?: { continue?: string; archive?: string };
}

export interface Host {
  hostId: string;
  label: string;
  kind: string;
  connected: boolean;
  folders?: string[];
  sessions: Row[];
  nextCursor?: string;
  indexing?: boolean;
  error?: { code: string; message: string };
}

export interface Item {
  id: string;
  type: string;
  raw: Raw;
  turnId?: string;
  text?: string;
  truncated?: boolean;
}

export interface Transcript {
  label: string;
  items: Item[];
  turns: { id: string; status: string; completedAt?: number }[];
  nextCursor?: string;
  backwardsCursor?: string;
  matchId?: string;
}

export type ExportFormat = "markdown" | "json";

export interface News {
  tag: string;
  title: string;
  body: string;
  path: string;
}

export interface Tokens {
  total: number;
  context: number;
  contextWindow?: number;
}

export interface Chat {
  key: string;
  hostId: string;
  hostLabel: string;
  displayName: string;
  updatedAt: number;
  state: string;
  modelLocked: boolean;
  sandbox: string;
  approvalPolicy: string;
  cwd: string;
  tokens: Tokens;
  runId?: string;
  model?: string;
  sourceThreadId?: string;
  newerThanBranch?: boolean;
  label?: string;
  hidden?: boolean;
  widened?: boolean;
  fast?: boolean;
  effort?: string;
  plan?: boolean;
  queued?: number;
  queuePaused?: boolean;
  threadId?: string;
  handedBack?: boolean;
  unreachable?: "NODE_OFFLINE" | "HOST_READ_ONLY";
}

export interface Released {
  command: string;
  cwd: string;
  hostLabel: string;
}

export interface ChatPage {
  sessions: Chat[];
  hasMore: boolean;
}

export interface ChatChange {
  sessionKey: string;
  cleared?: boolean;
  deleted?: boolean;
}

export interface Models {
  models: {
    id: string;
    label: string;
    description?: string;
    isDefault?: boolean;
    efforts?: string[];
  }[];
  defaultCwd: string;
  loginCommand?: string;
}

export interface Queued {
  steering?: boolean;
  runId: string;
  message: string;
  images?: number;
}

/** What an `@` or a `$` may stand for. */
export interface Mention {
  text: string;
  label: string;
  detail?: string;
}

export interface Away {
  hostId: string;
  label: string;
  away: boolean;
  /** Why its terminals' approvals cannot come here, or why that is not known. */
  problem?: string;
  hook?: string;
}

export interface UsageLimit {
  name: string;
  usedPercent: number;
  windowMinutes?: number;
  resetsAt?: number;
}

export interface SlashCommand {
  name: string;
  arguments: string;
  help: string;
  whenLocked: "always" | "query" | "never";
  choices?: string[];
}

export interface Message {
  id: string;
  role: "user" | "assistant" | "tool" | "system";
  content: { type: string; text?: string; imageId?: string }[];
  item?: Raw;
  mirrored?: boolean;
  /** The model does not know it. */
  void?: "unsent" | "undone";
  streaming?: boolean;
}

export interface History {
  messages: Message[];
  hasMore: boolean;
  seq: number;
  runId?: string;
}

/** The events `chat` and `chat.item`, which differ only in which of these they have. */
export interface ChatUpdate {
  sessionKey: string;
  seq: number;
  runId?: string;
  state?: "status" | "delta" | "final" | "aborted" | "error";
  messageId?: string;
  deltaText?: string;
  message?: Message;
  tokens?: Tokens;
  command?: string;
  reason?: string;
  openedKey?: string;
}

export interface Image {
  mimeType: string;
  content: string;
}

export interface FileChange {
  path: string;
  kind: string;
  diff: string;
}

export type Decision = "allow-once" | "allow-always" | "deny";

export interface Approval {
  type: "approval";
  id: string;
  hostLabel?: string;
  /** An answer was sent, and its machine did not confirm it. */
  unconfirmed?: boolean;
  createdAtMs: number;
  request: {
    title: string;
    kind: string;
    /** A terminal's request has `hostId` and `threadId` instead. */
    sessionKey?: string;
    hostId?: string;
    threadId?: string;
    allowedDecisions: Decision[];
    command?: string;
    cwd?: string;
    changes?: FileChange[];
    notes?: string[];
  };
}

export interface Field {
  id: string;
  question: string;
  options?: { label: string; description?: string }[];
  freeText?: boolean;
  multiple?: boolean;
  optional?: boolean;
  secret?: boolean;
}

export interface Question {
  type: "question";
  id: string;
  hostLabel?: string;
  unconfirmed?: boolean;
  createdAtMs: number;
  request: { title: string; sessionKey: string; questions: Field[] };
}

export interface Device {
  id: string;
  name: string;
  access: string;
  createdAt: number;
  lastSeenAt: number;
  connected?: boolean;
  current?: boolean;
}

export interface Level {
  id: string;
  label: string;
  description: string;
}

export interface Invitation {
  access: string;
  link: string;
  qr: string;
  warning?: string;
}

export interface Machine {
  nodeId: string;
  hostId: string;
  displayName: string;
  platform: string;
  version: string;
  codexVersion?: string;
  paired: boolean;
  connected: boolean;
  control?: boolean;
  lastSeenAt: number;
}

export interface PairRequest {
  requestId: string;
  nodeId: string;
  displayName: string;
  commands: string[];
  abilities: string[];
}

export interface AuditEntry {
  id: number;
  atMs: number;
  actor: string;
  action: string;
  outcome: string;
  hostId?: string;
  threadId?: string;
  sourceThreadId?: string;
  sessionKey?: string;
  summary: string;
  deviceId?: string;
  hostLabel?: string;
  title?: string;
  subject?: string;
  cwd?: string;
}

export interface Results {
  connect: { auth: { scopes: string[]; deviceToken?: string }; policy: { tickIntervalMs: number } };
  health: { demo: boolean; supervision: boolean; warnings: string[] };
  "sessions.catalog.list": { catalogs: { hosts: Host[] }[] };
  "sessions.catalog.subscribe": unknown;
  "sessions.catalog.get": Row;
  "sessions.catalog.read": Transcript;
  "sessions.catalog.find": { hosts: Host[] };
  "sessions.catalog.export": { text: string; items: number; nextCursor?: string };
  "sessions.catalog.why": { cause: string; explanation: string };
  "sessions.catalog.watch": unknown;
  "sessions.catalog.watches": { watches: Locator[] };
  "sessions.catalog.continue": { sessionKey: string };
  "sessions.catalog.discard": unknown;
  "sessions.catalog.descendants": { descendants: { threadId: string; name?: string }[] };
  "sessions.catalog.archive": unknown;
  "sessions.catalog.unarchive": unknown;
  "sessions.catalog.steer": unknown;
  "sessions.catalog.interrupt": unknown;
  "sessions.list": ChatPage;
  "sessions.get": Chat;
  "sessions.create": { key: string };
  "sessions.patch": unknown;
  "sessions.reset": unknown;
  "sessions.delete": unknown;
  "sessions.discard": unknown;
  "models.list": Models;
  "commands.list": { commands: SlashCommand[] };
  "chat.history": History;
  "chat.image": Image;
  "chat.send": { status: "started" | "in_flight" | "queued"; finished?: boolean };
  "chat.steer": unknown;
  "chat.abort": unknown;
  "chat.release": Released;
  "chat.complete": { completions: Mention[] };
  "chat.queue.list": { queued: Queued[] };
  "chat.queue.edit": unknown;
  "chat.queue.remove": unknown;
  "chat.queue.resume": unknown;
  "away.list": { hosts: Away[] };
  "away.set": unknown;
  "usage.list": { hosts: { hostId: string; label: string; limits: UsageLimit[] }[] };
  "plugin.approval.list": Approval[];
  "plugin.approval.resolve": unknown;
  "question.list": { questions: Question[] };
  "question.resolve": unknown;
  "device.list": { devices: Device[]; levels?: Level[] };
  "device.rename": unknown;
  "device.invite": Invitation;
  "device.revoke": unknown;
  "device.logout": unknown;
  "node.list": { nodes: Machine[] };
  "node.invite": { command: string; warning?: string };
  "node.pair.list": { pending: PairRequest[]; declined?: PairRequest[] };
  "node.pair.decline": unknown;
  "node.pair.approve": unknown;
  "node.revoke": unknown;
  "audit.list": { entries: AuditEntry[]; nextBefore?: number };
}

export interface Events {
  "away.changed": { hostId: string; away: boolean };
  chat: ChatUpdate;
  "chat.item": ChatUpdate;
  "device.changed": unknown;
  "node.changed": unknown;
  notification: News;
  "sessions.changed": ChatChange;
  "sessions.catalog.watches.changed": unknown;
  "sessions.catalog.changed": { hostId: string };
  "sessions.catalog.host": { progressId: string; catalog: { hosts: Host[] } };
  "plugin.approval.requested": Approval;
  "plugin.approval.resolved": { id: string; decision: string };
  "question.requested": Question;
  "question.resolved": { id: string };
}
