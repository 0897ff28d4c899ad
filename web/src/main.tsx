import { render } from "preact";
import { start } from "./gateway/connection";
import { forgetStaleDrafts } from "./screens/chat/composer/draft";
import { followLinks } from "./state/route";
// Of two rules that are equally specific, the later wins, so keep this order.
import "./styles/base.css";
import "./styles/parts.css";
import "./styles/dialogs.css";
import "./styles/shell.css";
import "./styles/lists.css";
import "./styles/detail.css";
import "./styles/markdown.css";
import "./styles/messages.css";
import "./styles/composer.css";
import "./styles/machines.css";
import "./styles/search.css";
import "./styles/home.css";
import "./styles/narrow.css";
import { supplyPopovers } from "./ui/popovers";
import { App } from "./app/App";
import { Arrival } from "./screens/devices/Arrival";

start(); // First, as it takes the token out of the address.
supplyPopovers();
followLinks();
forgetStaleDrafts();
render(
  <>
    <App />
    <Arrival />
  </>,
  document.getElementById("app")!,
);
