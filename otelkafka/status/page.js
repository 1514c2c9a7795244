// Fetches the page again and swaps the parts that have changed, so that a
// selection, the focus and how far a table is scrolled all stay.
async function refresh() {
  const stale = document.getElementById("stale");
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(15000) });
    if (!response.ok) throw new Error(await response.text());
    const next = new DOMParser().parseFromString(await response.text(), "text/html");
    const selection = getSelection();
    for (const part of document.querySelectorAll("[data-part]")) {
      const fresh = next.getElementById(part.id);
      if (fresh.isEqualNode(part) || (!selection.isCollapsed && selection.containsNode(part, true))) continue;
      const focused = part.querySelector(".scroll:focus");
      const scrolled = part.querySelector(".scroll")?.scrollLeft;
      part.replaceWith(fresh);
      const table = fresh.querySelector(".scroll");
      if (table && scrolled) table.scrollLeft = scrolled;
      if (table && focused) table.focus({ preventScroll: true });
    }
    document.title = next.title;
    stale.hidden = true;
  } catch (error) {
    stale.textContent = "The service does not answer, so what follows is old. " + error.message.slice(0, 200);
    stale.hidden = false;
  }
}

(async () => {
  for (;;) {
    await new Promise((resume) => setTimeout(resume, 2000));
    if (!document.hidden) await refresh();
  }
})();
