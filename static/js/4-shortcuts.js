// The command palette and the keyboard shortcuts.
if (document.getElementById("palette")) {
  const PAGES = { h: "", i: "inbox", a: "attention", b: "board", l: "issues", g: "goals", p: "projects", t: "team", c: "costs" };
  const palette = document.getElementById("palette");
  const field = palette.querySelector("input");
  const list = optionList(field, document.getElementById("palette-options"));
  let goingSince = 0;
  let isEnterWaiting = false;

  const asOption = (link, place) => {
    const option = link.cloneNode(true);
    option.querySelector("kbd")?.remove();
    option.removeAttribute("aria-current");
    return Object.assign(option, { id: `command-${place}`, className: "option", role: "option", tabIndex: -1 });
  };

  const offerPages = () => {
    isEnterWaiting = false;
    const words = field.value.trim().toLowerCase();
    const links = [...document.querySelectorAll("#sidebar .nav-group a:not([data-opens=palette])")];
    const help = Object.assign(document.createElement("a"), { textContent: "Keyboard shortcuts" });
    help.dataset.opens = "shortcuts";
    const offered = [...links, help].map(asOption).filter((option) => option.textContent.toLowerCase().includes(words));
    document.getElementById("palette-pages").replaceChildren(...(words ? offered : [offered[0], offered.at(-1)]));
    document.getElementById("palette-found").replaceChildren();
    list.selectFirst();
  };

  palette.addEventListener("opened", () => {
    field.value = "";
    offerPages();
  });
  field.addEventListener("input", offerPages);
  palette.addEventListener("htmx:beforeSwap", ({ detail }) => (detail.shouldSwap &&= detail.requestConfig.formData.get("q") === field.value));
  // With no option yet, the results are still on their way. Enter opens the first when it comes.
  field.addEventListener("keydown", (event) => (isEnterWaiting ||= event.key === "Enter" && !event.isComposing && !list.selected()));
  palette.addEventListener("htmx:afterSwap", () => {
    if (!list.selected()) list.selectFirst();
    if (isEnterWaiting && palette.open) list.selected()?.click();
  });
  palette.addEventListener("click", ({ target }) => (target === palette || target.closest("a")) && palette.close());

  const KEYS = {
    "/": () => Forms.open(palette),
    "?": () => Forms.open(document.getElementById("shortcuts")),
    c: () => (document.querySelector("#topbar [data-opens=new-issue]") ?? document.querySelector("[data-opens=new-issue]"))?.click(),
    m: () => (document.getElementById("chat-body") ? document.getElementById("chat-body").focus() : document.getElementById("chat-link").click()),
    f: () => document.getElementById("filter-words")?.focus(),
    r: () => document.getElementById("comment-body")?.focus(),
    g: () => (goingSince = Date.now()),
  };

  const press = (event) => {
    if (document.querySelector("dialog[open]") || event.altKey) return false;
    if (event.ctrlKey || event.metaKey) return event.key === "k" && (KEYS["/"](), true);
    if (event.target.closest("textarea, select, input:not([type=checkbox])")) return false;
    if (Date.now() - goingSince < 2000 && event.key in PAGES) {
      location.assign(`${document.getElementById("page").dataset.home}${PAGES[event.key]}`);
    } else if (event.key in KEYS) KEYS[event.key]();
    else return Board.press(event);
    return true;
  };

  document.addEventListener("keydown", (event) => press(event) && event.preventDefault());
}
