// Where a thread is.

import type { Match } from "./protocol";

export const LOCAL_HOST = "gateway:local";

export type Locator = Match;
