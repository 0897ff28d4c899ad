// A list under the search box. While the box has text, the results take the list's place.

import type { ComponentChildren } from "preact";
import { useEffect, useMemo, useRef } from "preact/hooks";
import { filter } from "../../state/route";
import { lazy } from "../../ui/lazy";
import { SearchBox } from "../../ui/SearchBox";
import { NewChatButton } from "../chats/NewChat";
import { wholeQuery } from "./query";
import { Results } from "./Results";
import { Search, searchInView } from "./search";

const SearchFilters = lazy(async () => (await import("./SearchFilters")).SearchFilters);

interface Props {
  /** The list's own filters, which a search takes over. */
  choices: ComponentChildren;
  children: ComponentChildren;
}

export function Searchable({ choices, children }: Props) {
  const query = filter("q")?.trim() && wholeQuery().trim();
  const search = useMemo(() => (query ? new Search(query) : undefined), [query]);
  useEffect(() => search?.follow(), [search]);
  // The last answer stays in view until the next has come, so that typing does not flicker.
  const answered = useRef(search);
  if (!search || search.hasAnswer) answered.current = search;
  const shown = answered.current;
  useEffect(() => {
    searchInView.value = shown;
    return () => (searchInView.value = undefined);
  }, [shown]);
  return (
    <>
      <div class="filters" role="search">
        <div class="search-line">
          <SearchBox
            label="Search sessions"
            placeholder="Search messages and commands"
            search={filter("q")}
            answered={shown === search && !search?.mayYetFind}
          />
          <NewChatButton compact />
        </div>
        {search ? <SearchFilters search={shown} /> : <div class="chips">{choices}</div>}
      </div>
      {shown ? <Results search={shown} /> : children}
    </>
  );
}
