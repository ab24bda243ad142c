// Moving issues on the board, and walking through them with the keyboard.
const Board = (() => {
  const home = () => document.getElementById("page").dataset.home;
  const linkOf = (item) => item?.querySelector("a");

  async function move(card, status) {
    const body = new FormData();
    body.set("status", status);
    body.set("commit", card.querySelector("[form=bulk]").value.split("@")[1] ?? "");
    body.set("csrfmiddlewaretoken", document.getElementById("bulk").elements.csrfmiddlewaretoken.value);
    const isMoved = await Forms.post(`${home()}issues/${card.dataset.issue}/edit`, body);
    if (!isMoved) await Live.refresh();
    return isMoved;
  }

  function allowDragging() {
    for (const list of document.querySelectorAll("[data-sortable]")) {
      if (Sortable.get(list)) continue;
      Sortable.create(list, {
        group: "issues",
        // Priority and age decide the order within a column.
        sort: false,
        forceFallback: true,
        fallbackOnBody: true,
        fallbackTolerance: 4,
        delay: 250,
        delayOnTouchOnly: true,
        onChoose: () => Live.hold(true),
        onUnchoose: () => Live.hold(false),
        onEnd: ({ item, from, to }) => from !== to && move(item, to.dataset.status),
      });
    }
  }

  function neighbours(card, step) {
    const lists = [...document.querySelectorAll(".cards")];
    const place = lists.indexOf(card.parentElement);
    if (place < 0) return [];
    return step > 0 ? lists.slice(place + 1) : lists.slice(0, place).reverse();
  }

  async function shift(card, step) {
    const [list] = neighbours(card, step);
    if (!list?.hasAttribute("data-sortable")) return;
    const column = list.closest(".column").ariaLabel;
    if (await move(card, list.dataset.status)) Live.toast(`Moved ${card.dataset.issue} to ${column}.`);
    linkOf(document.getElementById(card.id))?.focus();
  }

  function stepDown(current, step) {
    const all = [...document.querySelectorAll("#view [data-issue]")];
    linkOf(all[current ? all.indexOf(current) + step : 0])?.focus();
  }

  function stepAcross(card, step) {
    const row = [...card.parentElement.children].indexOf(card);
    const list = neighbours(card, step).find((each) => each.children.length);
    linkOf(list?.children[row] ?? list?.lastElementChild)?.focus();
  }

  // Returns whether the key means something here.
  function press(event) {
    const current = event.target.closest("[data-issue]");
    const down = { j: 1, k: -1, ...(current && { ArrowDown: 1, ArrowUp: -1 }) }[event.key];
    const across = current && { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    if (down) stepDown(current, down);
    // A key that is held down would carry the card through every column.
    else if (across && event.shiftKey && event.repeat) return true;
    else if (across) (event.shiftKey ? shift : stepAcross)(current, across);
    else if (current && event.key === "x") current.querySelector("[form=bulk]")?.click();
    else return false;
    return true;
  }

  allowDragging();
  document.addEventListener("live:shown", allowDragging);
  return { press };
})();
