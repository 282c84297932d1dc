// Offers animals' names as they are typed. HQ knows too many to put them all in a page.

document.addEventListener("input", async ({ target: field }) => {
  if (field.list?.id !== "labels") return;
  const typed = field.value;
  const headers = { "Panthoot-Language": document.documentElement.lang };
  const answer = await fetch(`/api/v1/species/names?${new URLSearchParams({ typed })}`, { headers }).catch(() => null);
  const names = answer?.ok && (await answer.json());
  if (names && field.value === typed) {
    field.list?.replaceChildren(...names.map(({ name, label }) => new Option(label, name)));
  }
});
