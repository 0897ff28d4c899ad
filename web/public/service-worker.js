// Shows what the gateway pushes, and opens its place on a tap. It caches and fetches nothing.

const worker = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));

// Safari ends a subscription after a few pushes that showed nothing.
const MUST_SHOW = /AppleWebKit/.test(navigator.userAgent) && !/Chrome/.test(navigator.userAgent);

/** @typedef {import("../src/gateway/protocol").Notification} Notice */

worker.addEventListener("install", () => void worker.skipWaiting());

worker.addEventListener("push", (event) => event.waitUntil(tell(event.data?.json())));

worker.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(openPlace(event.notification.data));
});

// Only the page has the login with which to give the gateway a new subscription.
worker.addEventListener("pushsubscriptionchange", (event) => {
  const body = "This browser has paused them. Open Pilothouse, and they go on.";
  event.waitUntil(show({ tag: "paused", title: "Notifications", body, path: "/needs-you" }));
});

/**
 * A tab holds a lock for each event that it has shown, or has in view.
 * @param {Notice} news
 */
async function tell(news) {
  const { held = [] } = await navigator.locks.query();
  if (!MUST_SHOW && held.some(({ name }) => name === `told ${news.tag}`)) return;
  await show(news);
  for (const tab of await tabs()) tab.postMessage({ told: news.tag }, []);
}

/** @param {Notice} news */
function show(news) {
  const { title, tag, body } = news;
  return worker.registration.showNotification(title, { tag, body, icon: "/icon.png", data: news });
}

/**
 * An open tab goes there by itself, without a reload, and so loses nothing that was typed.
 * @param {Notice} news
 */
async function openPlace({ path, tag, isRequest }) {
  const place = isRequest ? `${path}?request=${encodeURIComponent(tag)}` : path;
  const [latest] = await tabs();
  if (!latest) return worker.clients.openWindow(place);
  latest.postMessage({ open: place }, []);
  return latest.focus().catch(() => worker.clients.openWindow(place));
}

/** The one that last had the focus comes first. */
function tabs() {
  return worker.clients.matchAll({ type: "window", includeUncontrolled: true });
}
