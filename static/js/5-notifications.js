// Browser notifications. They come from an open tab, so they need no push service and no public address.
(() => {
  const POLL_MS = 5000;
  const { home, member } = document.getElementById("page")?.dataset ?? {};
  if (!home) return;
  const key = `notified:${member}`;
  // Both exist only on https and on the browser's own machine.
  const isPossible = "Notification" in window && "locks" in navigator;
  let isListening = false;
  let revision = "";

  async function poll() {
    const after = localStorage.getItem(key) ?? "";
    const response = await fetch(`${home}notifications/new?after=${after}`, { headers: { "X-Revision": revision }, cache: "no-store" });
    if (response.status !== 200 || response.redirected) return;
    const news = await response.json();
    revision = news.revision;
    localStorage.setItem(key, news.last);
    for (const { id, title, body, path } of news.notifications) {
      const shown = new Notification(title, { body, tag: `${key}:${id}`, icon: "/static/logo.svg" });
      shown.onclick = () => (shown.close(), open(path));
    }
  }

  function listen() {
    document.documentElement.dataset.notifications = isPossible ? Notification.permission : "impossible";
    if (!isPossible || isListening || Notification.permission !== "granted") return;
    isListening = true;
    // One tab holds the lock for as long as it is open, and then the next takes over.
    navigator.locks.request(key, async () => {
      for (;;) {
        await poll().catch(() => {});
        await new Promise((resolve) => setTimeout(resolve, POLL_MS));
      }
    });
  }

  document.addEventListener("click", ({ target }) => target.closest("[data-allows-notifications]") && Notification.requestPermission().then(listen));
  document.addEventListener("visibilitychange", listen);
  listen();
})();
