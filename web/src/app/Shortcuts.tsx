// The lower part of the sidebar, which has what the list beside it has not.

import type { ComponentChildren } from "preact";
import { LOCAL_HOST, locate } from "../gateway/locator";
import { ChatName } from "../screens/chats/ChatName";
import { ChatTags } from "../screens/chats/ChatTags";
import { isIndexing, Listings, type Section } from "../state/catalog";
import { catalogIds } from "../state/hosts";
import { projects } from "../state/projects";
import { address, chatPath, filter, sameView, threadPath } from "../state/route";
import { hostStates, inbox, tags } from "../state/sessions";
import { chats } from "../state/shell";
import { useStore } from "../ui/hooks";
import { Icon, type IconName } from "../ui/Icon";
import { ChatHost, InHome } from "../ui/OnHost";
import { titleOf } from "../ui/words";

const SHOWN = 8;
const NEWEST_PER_HOST = 5;

/** Home's filters, as a mail client has folders. */
export function Folders() {
  const hosts = hostStates.value.length > 1 ? hostStates.value : [];
  const news = inbox.sessions.value ?? [];
  return (
    <>
      <Folder by="view" value="running" icon="running" name="Running now" />
      <Folder by="view" value="pinned" icon="pin" name="Pinned" />
      {projects.value.length > 0 && <h2>Projects</h2>}
      {projects.value.slice(0, SHOWN).map(({ id, label }) => (
        <Folder key={id} by="project" value={id} icon="folder" name={label}>
          {news.filter(({ project, unread }) => unread && project.id === id).length || ""}
        </Folder>
      ))}
      {tags.value.length > 0 && <h2>Tags</h2>}
      {tags.value.slice(0, SHOWN).map((tag) => (
        <Folder key={tag} by="tag" value={tag} icon="tag" name={tag} />
      ))}
      {hosts.length > 0 && <h2>On each machine</h2>}
      {hosts.slice(0, SHOWN).map(({ hostId, label, connected }) => (
        <Folder key={hostId} by="host" value={hostId} icon="machine" name={label}>
          {!connected && "Offline"}
        </Folder>
      ))}
    </>
  );
}

interface FolderProps {
  by: string;
  value: string;
  icon: IconName;
  name: string;
  children?: ComponentChildren;
}

function Folder({ by, value, icon, name, children }: FolderProps) {
  return (
    <a
      href={`/?${new URLSearchParams({ [by]: value })}`}
      aria-current={filter(by) === value || undefined}
    >
      <Icon name={icon} />
      <span class="name" dir="auto">
        {name}
      </span>
      <small>{children}</small>
    </a>
  );
}

export function RecentChats() {
  const recent = chats.value?.sessions.slice(0, SHOWN) ?? [];
  return (
    <>
      {recent.length > 0 && <h2>Recent chats</h2>}
      {recent.map((chat) => (
        <Shortcut
          key={chat.key}
          to={chatPath(chat.key)}
          title={chat.displayName}
          name={<ChatName chat={chat} />}
        >
          <ChatTags chat={chat} />
          {chat.hostId !== LOCAL_HOST && <ChatHost chat={chat} />}
        </Shortcut>
      ))}
    </>
  );
}

export function NewestByMachine() {
  const ids = catalogIds();
  const newest = useStore(() => new Listings({ limitPerHost: NEWEST_PER_HOST }, ids), [ids.join()]);
  return (
    <>
      {newest.byHost?.map(merged).map((host) => (
        <>
          <h2 dir="auto">{host.label}</h2>
          {host.sessions.map((row) => (
            <Shortcut to={threadPath(locate(host.hostId, row))} title={titleOf(row)}>
              <InHome hostId={host.hostId} sourceHomeId={row.sourceHomeId} />
            </Shortcut>
          ))}
          {host.error && (
            <p title={host.error.message}>
              {isIndexing(host) ? "Indexing…" : host.connected ? "Unavailable" : "Offline"}
            </p>
          )}
        </>
      ))}
    </>
  );
}

/** A host with the newest rows of all its catalogs. */
function merged(sections: Section[]) {
  const rows = sections.flatMap(({ host }) => host.sessions);
  rows.sort((a, b) => (b.recencyAt ?? 0) - (a.recencyAt ?? 0));
  return { ...sections[0]!.host, sessions: rows.slice(0, NEWEST_PER_HOST) };
}

function Shortcut(props: {
  to: string;
  title: string;
  name?: ComponentChildren;
  children?: ComponentChildren;
}) {
  return (
    <a
      href={props.to}
      title={props.title}
      aria-current={sameView(address.value.href, props.to) ? "page" : undefined}
    >
      <span class="name" dir="auto">
        {props.name ?? props.title}
      </span>
      {props.children}
    </a>
  );
}
