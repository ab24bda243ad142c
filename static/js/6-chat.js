// The chat: an answer grows as it is written, and the page follows it unless the reader has scrolled up.
if (document.getElementById("chat-lines")) {
  const POLL_MS = 250;
  const root = document.documentElement;
  let isFollowing = true;

  const follow = () => isFollowing && scrollTo(0, root.scrollHeight);
  addEventListener("scroll", () => (isFollowing = root.scrollHeight - scrollY - innerHeight < 80));
  document.addEventListener("live:shown", follow);
  follow();

  const poll = async () => {
    const answer = document.querySelector(".chat-answer[data-source]");
    if (!answer || document.hidden) return;
    const html = await (await fetch(answer.dataset.source, { cache: "no-store" })).text();
    const next = new DOMParser().parseFromString(html, "text/html").getElementById(answer.id);
    // Its id changes with each new line in the chat, and when the run ends.
    if (!next) return Live.refresh();
    Live.morph(answer.firstElementChild, next.firstElementChild);
    follow();
  };
  // The page's own poll reports a server that is not answering.
  const pollForEver = () => poll().catch(() => {}).then(() => setTimeout(pollForEver, POLL_MS));
  pollForEver();

  const form = document.getElementById("chat-box");
  if (form) {
    const { body, files } = form.elements;
    const chosen = document.getElementById("chat-files");

    const showFiles = () => {
      chosen.hidden = !files.files.length;
      chosen.firstElementChild.textContent = [...files.files].map((file) => file.name).join(", ");
    };
    const dropFiles = () => {
      files.value = "";
      showFiles();
    };
    const addFiles = (event, added) => {
      if (!added.length) return;
      event.preventDefault();
      const all = new DataTransfer();
      for (const file of [...files.files, ...added]) all.items.add(file);
      files.files = all.files;
      showFiles();
    };

    files.addEventListener("change", showFiles);
    chosen.lastElementChild.addEventListener("click", dropFiles);
    // Text that is copied from a spreadsheet comes with a picture of itself.
    body.addEventListener("paste", (event) => event.clipboardData.getData("text/plain") || addFiles(event, event.clipboardData.files));
    form.addEventListener("dragover", (event) => event.preventDefault());
    form.addEventListener("drop", (event) => addFiles(event, event.dataTransfer.files));
    form.addEventListener("forms:saved", () => {
      dropFiles();
      isFollowing = true;
    });
    body.addEventListener("keydown", (event) => {
      if (event.key === "Escape") body.blur();
      // A phone's keyboard has no Shift+Enter, so there Enter makes a new line.
      if (event.key !== "Enter" || event.shiftKey || event.isComposing || matchMedia("(pointer: coarse)").matches) return;
      event.preventDefault();
      event.stopPropagation();
      if (body.value.trim() || files.files.length) form.requestSubmit();
    });
  }
}
