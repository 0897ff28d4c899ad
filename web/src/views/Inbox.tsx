import { chats, requests } from "../state/overview";
import { chatPath } from "../state/route";
import { Empty, Waiting } from "../ui/Notice";
import { age } from "../ui/words";
import { Heading } from "./Heading";
import { NotificationSwitch } from "./NotificationSwitch";
import { RequestCard } from "./RequestCard";

export function Inbox() {
  const waiting = requests.value;
  const nameOf = (key: string) =>
    chats.value?.sessions.find((chat) => chat.key === key)?.displayName;
  return (
    <section class="detail" aria-label="Needs you">
      <Heading title="Needs you" />
      <div class="scroller">
        <div class="scrolled">
          {!waiting && <Waiting text="Loading…" />}
          {waiting?.length === 0 && (
            <Empty title="Nothing is waiting">
              When a chat wants an approval or has a question, you can answer it here.
            </Empty>
          )}
          {waiting?.map((request) => (
            <RequestCard key={request.id} request={request}>
              <p class="facts">
                <a href={chatPath(request.request.sessionKey)} dir="auto">
                  {nameOf(request.request.sessionKey) ?? "Open the chat"}
                </a>
                <time>{age(request.createdAtMs)}</time>
              </p>
            </RequestCard>
          ))}
          <NotificationSwitch />
        </div>
      </div>
    </section>
  );
}
