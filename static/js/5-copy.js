// A button that copies a field. Without HTTPS there is no clipboard, and the text is only selected.
document.addEventListener("click", async ({ target }) => {
  const field = document.getElementById(target.closest("[data-copies]")?.dataset.copies);
  if (!field) return;
  field.select();
  await navigator.clipboard?.writeText(field.value).then(() => (target.textContent = "Copied"), () => {});
});
