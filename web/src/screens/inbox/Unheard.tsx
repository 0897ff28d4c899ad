import { markHeard, unheard } from "../../state/notifications";
import { Icon } from "../../ui/Icon";
import "./notifications.css";

/** The ends of watched sessions that no notification told of. Each stays until it is seen. */
export function Unheard() {
  return unheard.value.length ? (
    <ul class="unheard" aria-label="Watched sessions that ended">
      {unheard.value.map(({ tag, title, body, path }) => (
        <li key={tag}>
          <Icon name="bell" />
          <a href={path}>
            <strong>{title}</strong> <bdi>{body}</bdi>
          </a>
          <button class="quiet" aria-label={`Dismiss: ${body}`} onClick={() => markHeard(tag)}>
            <Icon name="close" />
          </button>
        </li>
      ))}
    </ul>
  ) : null;
}
