import { render } from "preact";
import { start } from "./gateway/connection";
import { forgetStaleDrafts } from "./screens/chat/composer/draft";
import { followLinks } from "./state/route";
import "./styles/base.css";
import "./styles/layout.css";
import "./styles/content.css";
import "./styles/chats.css";
import "./styles/live.css";
import "./styles/search.css";
import "./styles/control.css";
import "./styles/everyday.css";
import "./styles/branches.css";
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
