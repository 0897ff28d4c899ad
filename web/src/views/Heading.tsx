import type { ComponentChildren } from "preact";
import { Icon } from "../ui/Icon";

export function Heading(props: { title: string; back?: string; children?: ComponentChildren }) {
  return (
    <header class="heading">
      {props.back && (
        <a class="back" href={props.back} aria-label="Back to the list">
          <Icon name="back" />
        </a>
      )}
      <div>
        <h1 dir="auto">{props.title}</h1>
        {props.children && <div class="facts">{props.children}</div>}
      </div>
    </header>
  );
}
