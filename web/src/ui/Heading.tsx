import type { ComponentChildren } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { rescueFocus } from "./focus";
import { Icon } from "./Icon";

interface Props {
  title: ComponentChildren;
  back?: string;
  controls?: ComponentChildren;
  children?: ComponentChildren;
}

export function Heading(props: Props) {
  useLayoutEffect(() => {
    rescueFocus();
    return rescueFocus;
  }, []);
  return (
    <header class="heading">
      {props.back && (
        <a class="back" href={props.back} aria-label="Back to the list">
          <Icon name="back" />
        </a>
      )}
      <div>
        <h1 dir="auto" tabIndex={-1}>
          {props.title}
        </h1>
        {props.children && <div class="facts">{props.children}</div>}
      </div>
      {props.controls}
    </header>
  );
}
