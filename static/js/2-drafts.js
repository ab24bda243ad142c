// Keeps what is typed into a field with `data-draft` in the browser, until its form has been saved.
const Drafts = (() => {
  const mine = () => `draft:${document.getElementById("page").dataset.member}:`;
  const keyOf = (field) => mine() + field.dataset.draft;
  const shown = new Set();

  function store(field) {
    if (field.value) localStorage.setItem(keyOf(field), field.value);
    else localStorage.removeItem(keyOf(field));
  }

  function restore() {
    for (const field of document.querySelectorAll("[data-draft]")) {
      if (shown.has(field)) continue;
      shown.add(field);
      field.value ||= localStorage.getItem(keyOf(field)) ?? "";
      if (field.value) Live.keep(field);
    }
  }

  // A note loses its form when the review or the request is settled in some other way.
  function rescue() {
    const box = document.getElementById("comment-body");
    for (const field of shown) {
      if (field.isConnected || field.form?.ariaBusy) continue;
      shown.delete(field);
      if (!field.value || !box) continue;
      box.value = [box.value, field.value].filter(Boolean).join("\n\n");
      box.dispatchEvent(new Event("input", { bubbles: true }));
      localStorage.removeItem(keyOf(field));
      Live.toast("Your note was not sent. It is now in the comment box.");
    }
  }

  document.addEventListener("input", ({ target }) => target.dataset.draft && store(target));
  document.addEventListener("forms:saved", ({ target }) => target.querySelectorAll("[data-draft]").forEach(store));
  document.addEventListener("live:shown", () => {
    rescue();
    restore();
  });

  // An edit of stored text has no draft, since that text may have changed by the next visit.
  addEventListener("beforeunload", (event) => {
    const isUnsaved = (field) => Live.isKept(field) && field.form.elements[`seen-${field.name}`] && field.value !== field.defaultValue;
    if ([...document.querySelectorAll("form textarea")].some((field) => field.checkVisibility() && isUnsaved(field))) event.preventDefault();
  });

  // The names of the stored drafts that start so.
  const named = (start) => Object.keys(localStorage).filter((key) => key.startsWith(mine() + start)).map((key) => key.slice(mine().length));

  restore();
  return { restore, named };
})();
