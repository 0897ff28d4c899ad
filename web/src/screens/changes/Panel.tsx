import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { rescueFocus } from "../../ui/focus";
import { Icon } from "../../ui/Icon";
import { changesPath } from "./address";

interface Props {
  title: string;
  controls?: ComponentChildren;
  children: ComponentChildren;
}

/** It stands beside the open session, or in its place if there is no room for both. */
export function Panel({ title, controls, children }: Props) {
  const heading = useRef<HTMLHeadingElement>(null);
  useLayoutEffect(() => {
    heading.current!.focus();
    return rescueFocus;
  }, []);
  return (
    <section class="changes-panel" aria-label={title}>
      <header>
        <h1 ref={heading} tabIndex={-1}>
          {title}
        </h1>
        {controls}
        <a href={changesPath()} aria-label="Close the changes">
          <Icon name="close" />
        </a>
      </header>
      {children}
    </section>
  );
}
