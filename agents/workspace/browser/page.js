// Evaluated in the page, to find elements by what a person sees and to describe them.
(() => {
  const CONTROLS = "a[href], button, input:not([type=hidden]), select, textarea, summary, [role=button], " +
    "[role=link], [role=tab], [role=menuitem], [role=checkbox], [role=option], [contenteditable], [onclick]";
  const tidy = (text) => (text || "").replace(/\s+/g, " ").trim();
  const all = (selector, root = document) => [
    ...root.querySelectorAll(selector),
    ...[...root.querySelectorAll("*")].flatMap((each) => (each.shadowRoot ? all(selector, each.shadowRoot) : [])),
  ];
  const shown = (selector) => all(selector).filter((each) => each.checkVisibility({ visibilityProperty: true }));
  const isField = (each) => each.matches("select, textarea, input:not([type=submit], [type=button])");
  const label = (each) => tidy(
    each.getAttribute("aria-label") || each.labels?.[0]?.innerText || each.placeholder ||
    (isField(each) ? each.name : each.innerText || each.value) || each.title,
  );

  function find(target) {
    const wanted = tidy(target).toLowerCase();
    const controls = shown(CONTROLS);
    const bySelector = () => {
      try { return shown(target)[0]; } catch { return undefined; }
    };
    const byPart = () => {
      const found = controls.filter((each) => label(each).toLowerCase().includes(wanted));
      if (new Set(found.map(label)).size < 2) return found[0];
      throw `“${target}” fits several controls, so none was clicked: ${found.slice(0, 20).map(describe).join(", ")}`;
    };
    return controls.find((each) => label(each).toLowerCase() === wanted) || bySelector() || byPart() ||
      shown("body *").findLast((each) => tidy(each.innerText).toLowerCase() === wanted);
  }

  // Between words, since a secret that is cut in two is not recognised.
  const short = (text) => (text?.length > 60 ? `${text.slice(0, 61).replace(/[!-~]*$/, "").slice(0, 60)}…` : text);

  function describe(each) {
    const name = each.localName + (each.id ? `#${each.id}` : "");
    const value = each.matches("[type=checkbox], [type=radio]") ? each.checked : JSON.stringify(short(each.value));
    return `${name} ${JSON.stringify(short(label(each)))}${isField(each) ? ` = ${value}` : ""}` +
      (each.disabled ? " (disabled)" : "");
  }

  // Each text that may be drawn, as its node and the property that holds it.
  function* textsIn(node) {
    if (node.nodeType === Node.TEXT_NODE) yield [node, "data"];
    if (["script", "style", "head"].includes(node.localName)) return;
    if (["input", "textarea"].includes(node.localName) && !["hidden", "file"].includes(node.type)) {
      return yield* [[node, "value"], [node, "placeholder"]];
    }
    for (const child of [node.shadowRoot, node.contentDocument, ...node.childNodes]) if (child) yield* textsIn(child);
  }

  return {
    // The caller looks for secrets in what `read` gives, so that the page is never told any.
    texts() {
      let places = [];
      const swapped = [];
      return {
        read: () => (places = [...textsIn(document)]).map(([node, key]) => node[key]),
        swap(changes) {
          for (const [at, old, masked] of changes) {
            const [node, key] = places[at];
            if (node[key] === old) swapped.push([node, key, old, (node[key] = masked, node[key])]);
          }
        },
        restore() {
          for (const [node, key, old, masked] of swapped.reverse()) if (node[key] === masked) node[key] = old;
        },
      };
    },
    // Where to click. A list's menu is drawn outside the page, so a list is only focused.
    locate(target) {
      const found = find(target);
      if (!found) return null;
      found.scrollIntoView({ block: "nearest", behavior: "instant" });
      if (found.matches("select")) return found.focus(), [];
      const box = found.getBoundingClientRect();
      return [box.x + box.width / 2, box.y + box.height / 2];
    },
    // Whether the text is still to be typed. It replaces what the field holds.
    prepare(text) {
      const field = document.activeElement;
      if (!field?.matches("select")) return field?.select?.(), true;
      const option = [...field.options].find((each) => [tidy(each.text), each.value].includes(text));
      if (!option) throw `The list has no “${text}”, only: ${[...field.options].map((each) => each.text).join(", ")}`;
      option.selected = true;
      for (const name of ["input", "change"]) field.dispatchEvent(new Event(name, { bubbles: true }));
      return false;
    },
    // What a script gave. It may be a function or a promise of the answer.
    async show(value) {
      const plain = (_, each) => each instanceof Element ? each.outerHTML.slice(0, 2000)
        : [NodeList, HTMLCollection, Set, Map].some((kind) => each instanceof kind) ? [...each] : each;
      return JSON.stringify(await (typeof value === "function" ? value() : value), plain)?.slice(0, 100000);
    },
    outline: () => ({
      url: location.href.slice(0, 500),
      title: document.title.slice(0, 500),
      text: (document.body?.innerText || "").replace(/\s*\n\s*/g, "\n").slice(0, 100000),
      controls: shown(CONTROLS).slice(0, 1000).map(describe),
      size: [document.documentElement?.scrollWidth, document.documentElement?.scrollHeight],
    }),
  };
})()
