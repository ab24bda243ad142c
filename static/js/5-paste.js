// A file that is pasted or dropped into a text with `data-attaches` is attached, and gets a line there.
(() => {
  async function attach(field, file) {
    const body = new FormData();
    body.set("csrfmiddlewaretoken", field.form.elements.csrfmiddlewaretoken.value);
    body.set("pasted", "yes");
    body.set("file", file);
    const sent = fetch(field.dataset.attaches, { method: "POST", body, headers: { "X-Form": "script" } });
    const answer = await sent.then((response) => response.json()).catch(() => ({}));
    if (!answer.markdown) return Live.toast(answer.refused ?? `${file.name} was not attached. It may be too large.`, "error");
    field.setRangeText(`${answer.markdown}\n`, field.selectionEnd, field.selectionEnd, "end");
    field.dispatchEvent(new Event("input", { bubbles: true }));
  }

  async function take(event) {
    const { files, types } = event.clipboardData ?? event.dataTransfer;
    // Cells that are copied from a spreadsheet come as text and as a picture of it.
    const isText = event.type === "paste" && types.includes("text/plain") && types.includes("text/html");
    if (!event.target.dataset?.attaches || !files.length || isText) return;
    event.preventDefault();
    for (const file of [...files]) await attach(event.target, file);
  }

  document.addEventListener("paste", take);
  document.addEventListener("drop", take);
})();
