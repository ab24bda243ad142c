// Opens the form for a comment under a line of the diff. What is typed there outlasts a reload.
if (document.getElementById("new-line-comment")) {
  const FIELDS = ["commit", "path", "side", "line", "code"];
  const diff = () => document.getElementById("review-diff");
  const prefix = `line:${diff().dataset.issue}:`;
  let commit = diff().dataset.commit;
  const openForms = () => [...document.querySelectorAll("form.line-comment")];

  const placeOf = (row) => ({
    commit: diff().dataset.commit,
    path: row.closest("[data-path]").dataset.path,
    side: row.dataset.side,
    line: row.dataset.line,
    code: row.lastElementChild.textContent.slice(1, 1000),
  });

  function rowAt({ path, side, line, code }) {
    const rows = diff()?.querySelectorAll(`[data-path="${CSS.escape(path)}"] [data-side="${side}"][data-line="${line}"]`) ?? [];
    return [...rows].find((row) => placeOf(row).code === code);
  }

  // A line that is gone, or on another page, has its form beside the review.
  function open(place) {
    const key = prefix + JSON.stringify(place);
    const known = openForms().find((form) => form.elements.body.dataset.draft === key);
    if (known) return known;
    const form = document.getElementById("new-line-comment").content.firstElementChild.cloneNode(true);
    for (const name of FIELDS) form.elements[name].value = place[name];
    form.elements.body.dataset.draft = key;
    const row = rowAt(place);
    if (row) row.after(form);
    else {
      form.prepend(Object.assign(document.createElement("pre"), { textContent: `${place.path}:${place.line}\n${place.code}` }));
      document.getElementById("other-lines").append(form);
    }
    Drafts.restore();
    return form;
  }

  const reopen = () => Drafts.named(prefix).forEach((name) => open(JSON.parse(name.slice(prefix.length))));

  document.addEventListener("click", ({ target }) => {
    const row = target.closest(".code-line > button")?.parentElement;
    if (row) open(placeOf(row)).elements.body.focus();
  });

  document.addEventListener("keydown", (event) => {
    const { target, key } = event;
    if (!["ArrowDown", "ArrowUp"].includes(key) || !target.matches(".code, .code-line > button")) return;
    const buttons = [...target.closest(".code").querySelectorAll(".code-line > button")];
    buttons[buttons.indexOf(target) + (key === "ArrowDown" ? 1 : -1)]?.focus();
    event.preventDefault();
  });

  // Saving resets the form too.
  document.addEventListener("reset", ({ target: form }) => {
    if (!form.matches(".line-comment")) return;
    form.elements.body.value = "";
    form.elements.body.dispatchEvent(new Event("input", { bubbles: true }));
    form.remove();
  });

  document.addEventListener("submit", (event) => {
    const unsaved = openForms().find((form) => form.elements.body.value.trim());
    if (event.target.id !== "review-form" || !unsaved) return;
    event.preventDefault();
    unsaved.elements.body.focus();
    Live.toast("Add this comment to your review, or cancel it, before you send.", "error");
  }, true);

  document.addEventListener("live:shown", () => {
    reopen();
    if (diff()?.dataset.commit !== commit) Live.toast("There is a new commit. The diff now shows it.");
    commit = diff()?.dataset.commit;
  });
  reopen();
}
