// Fetches the page again and again, and changes only the text that differs. So a
// selection, the focus and each scroll position stay, and nothing is ever frozen.
const pause = 2000;
const patience = 2 * pause; // After two missed rounds the values are old.
const element = (id) => document.getElementById(id);

let shownAt = Date.now(); // when the values on the page arrived
let asking = null; // the request in progress
let trouble = ""; // why the last one failed

function mendText(node, text) {
  const old = node.data;
  let start = 0;
  let end = 0;
  while (start < old.length && old[start] === text[start]) start++;
  while (end < Math.min(old.length, text.length) - start && old[old.length - 1 - end] === text[text.length - 1 - end]) end++;
  node.replaceData(start, old.length - start - end, text.slice(start, text.length - end));
}

function mend(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  if (node.nodeName !== fresh.nodeName) return node.replaceWith(fresh);
  if (node.nodeType !== Node.ELEMENT_NODE) return mendText(node, fresh.data);
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open") continue; // The reader has chosen that.
    if (!fresh.hasAttribute(name)) node.removeAttribute(name);
    else if (node.getAttribute(name) !== fresh.getAttribute(name)) node.setAttribute(name, fresh.getAttribute(name));
  }
  const own = [...node.childNodes];
  const wanted = [...fresh.childNodes];
  wanted.forEach((child, i) => (own[i] ? mend(own[i], child) : node.append(child)));
  own.slice(wanted.length).forEach((child) => child.remove());
}

// Whatever answers in the service's place, its body is never shown.
async function fetchPage(signal) {
  const response = await fetch(location.href, { signal, redirect: "manual" });
  if (response.status >= 400) return { failure: `The service does not answer: the reply is HTTP ${response.status}.` };
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!page.getElementById("bar")?.dataset.age) return { failure: "Something else answers in the service's place, such as a login page. Reload this one." };
  return { page };
}

async function refresh() {
  asking?.stop.abort();
  const own = (asking = { stop: new AbortController(), began: Date.now() });
  const { page, failure } = await fetchPage(AbortSignal.any([own.stop.signal, AbortSignal.timeout(20000)])).catch(() => ({ failure: "The service does not answer." }));
  if (asking !== own) return;
  [asking, trouble] = [null, failure ?? ""];
  if (page) {
    [shownAt, document.title] = [Date.now(), page.title];
    for (const part of document.querySelectorAll("[data-part]")) mend(part, page.getElementById(part.id) ?? part);
  }
  markOld();
}

function markOld() {
  const why = trouble || (asking && Date.now() - asking.began > patience ? "The service does not answer, and may be frozen." : "");
  document.body.classList.toggle("unanswered", why !== "");
  if (!why) return;
  const seconds = Math.floor((Date.now() - shownAt) / 1000 + Number(element("bar").dataset.age));
  const age = seconds < 120 ? `${seconds} s` : `${Math.floor(seconds / 60)} min`;
  element("old").textContent = `${age} old`;
  element("stale").textContent = `${why} What follows is ${age} old.`;
  element("old").hidden = element("stale").hidden = false;
  document.title = `OLD (${age}) · No answer · ${document.querySelector("h1").textContent}`;
}

const search = element("search");
search?.addEventListener("input", () => {
  const url = new URL(location.href);
  if (search.value) url.searchParams.set("q", search.value);
  else url.searchParams.delete("q");
  history.replaceState(null, "", url);
  refresh();
});
document.addEventListener("visibilitychange", () => document.hidden || asking || refresh());
setInterval(markOld, 500);

// A tab in the background goes on, more slowly, since its title is all that is seen of it.
(async () => {
  for (;;) {
    await new Promise((resume) => setTimeout(resume, document.hidden ? 2 * pause : pause));
    if (!asking) await refresh();
  }
})();
