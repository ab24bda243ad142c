// Keeps the page in step with the server. Files in this folder are served as one, in the order of their names.
const Live = (() => {
  const POLL_MS = 1000;
  const BROWSER_STATE = ["open", "aria-busy", "aria-disabled", "data-unsaved"];
  const edited = new WeakSet();
  const page = () => document.getElementById("page");
  let shownAt = Date.now();
  let latest = 0;
  let pending = 0;
  let held = false;
  let failures = 0;
  let outage;

  function notice(text, level) {
    const note = Object.assign(document.createElement("p"), { className: `toast ${level}`, textContent: text });
    return document.getElementById("toasts").appendChild(note);
  }

  function toast(text, level = "") {
    const note = notice(text, level);
    setTimeout(() => note.remove(), level === "error" ? 10_000 : 5000);
  }

  const parse = (html) => new DOMParser().parseFromString(html, "text/html");

  function showMessages(source = document) {
    for (const message of source.querySelectorAll("#messages > *")) {
      toast(message.textContent, message.classList[1]);
      message.remove();
    }
  }

  function isInUse(element, next) {
    if (element.hasAttribute("data-keep")) return element.id === next.id;
    // The digest of a text stays that of the text which the person began from.
    const text = element.name?.startsWith?.("seen-") && element.form.elements[element.name.slice("seen-".length)];
    if (text) return edited.has(text) && !element.hasAttribute("data-outdated");
    const isOpenSelect = element.tagName === "SELECT" && CSS.supports("selector(:open)") && element.matches(":open");
    return (edited.has(element) || isOpenSelect) && element.name === next.name;
  }

  function morph(element, next) {
    const callbacks = {
      beforeNodeMorphed: (old, fresh) => !(old instanceof Element && isInUse(old, fresh)),
      beforeNodeRemoved: (old) => !old.dataset || !("refusal" in old.dataset),
      beforeAttributeUpdated: (name) => !BROWSER_STATE.includes(name),
    };
    Clicks.guard(() => Idiomorph.morph(element, next, { callbacks }));
  }

  function release(form) {
    for (const field of form.elements) {
      edited.delete(field);
      if (field.name?.startsWith("seen-")) field.toggleAttribute("data-outdated", true);
    }
  }

  function show(html) {
    // A poll still on its way must not replace what a form has answered, such as a key that is shown once.
    latest++;
    const next = parse(html);
    if (!next.getElementById("page")) return location.reload();
    morph(page(), next.getElementById("page"));
    document.title = next.title;
    shownAt = Date.now();
    htmx.process(page());
    showMessages();
    document.dispatchEvent(new Event("live:shown"));
  }

  async function load(headers = {}) {
    const turn = ++latest;
    pending++;
    try {
      const response = await fetch(location.href, { headers, cache: "no-store" });
      const html = await response.text();
      if (response.status >= 500) throw new Error(response.statusText);
      failures = 0;
      outage?.remove();
      if (response.status === 204) return;
      // The server sends each message once, so those of a page that comes too late are still shown.
      if (turn !== latest || held) return showMessages(parse(html));
      if (response.redirected) location.reload();
      else show(html);
    } catch {
      if (++failures === 3) outage = notice("Pulseboard is not answering. This page will catch up when it does.", "error");
    } finally {
      pending--;
    }
  }

  function poll() {
    const revision = page().dataset.revision;
    if (!revision || pending || held || document.hidden) return;
    load({ "X-Revision": revision, "X-Age": Math.max(Math.round((Date.now() - shownAt) / 1000), 0) });
  }

  function visit(address) {
    history.replaceState(null, "", address);
    return load();
  }

  const zone = `zone=${encodeURIComponent(Intl.DateTimeFormat().resolvedOptions().timeZone)}`;
  if (!document.cookie.split("; ").includes(zone)) {
    document.cookie = `${zone}; path=/; max-age=31536000; samesite=lax`;
    shownAt = 0;
  }
  if (page()) {
    showMessages();
    setInterval(poll, POLL_MS);
    document.addEventListener("visibilitychange", poll);
    document.addEventListener("input", (event) => edited.add(event.target), true);
  }

  return {
    toast,
    morph,
    show,
    visit,
    refresh: () => load(),
    hold: (on) => (held = on),
    keep: (field) => edited.add(field),
    isKept: (field) => edited.has(field),
    release,
  };
})();
