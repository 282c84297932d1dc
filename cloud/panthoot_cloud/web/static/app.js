// Forms that call the API, keys, ticking, and the live list. Pages come whole from the server.

const toast = document.getElementById("toast");
let busy = false;
let lastTicked = null;
let stream = null;
let timer = null;

function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

function say(text, { problem = false, undo = null } = {}) {
  toast.className = problem ? "problem" : "";
  toast.replaceChildren(element("span", { textContent: text[0].toUpperCase() + text.slice(1) }));
  if (undo) toast.append(element("button", { textContent: "Undo", onclick: () => send("POST", "/api/v1/actions/undo", { action: undo }) }));
  toast.append(element("button", { textContent: "×", ariaLabel: "Close", onclick: () => toast.replaceChildren() }));
}

async function refresh(address = location.href) {
  const answer = await fetch(address);
  if (answer.redirected) return location.assign(answer.url);
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  const open = [...document.querySelectorAll("details[open][id]")].map((each) => each.id);
  document.querySelector("main").replaceWith(page.querySelector("main"));
  for (const id of open) document.getElementById(id)?.setAttribute("open", "");
  history.replaceState(null, "", address);
  start();
}

// Until the page shows what follows from one change, a key must not make another.
async function send(method, address, body, form = null) {
  if (busy) return;
  busy = true;
  document.body.ariaBusy = "true";
  try {
    const json = body && !(body instanceof FormData);
    const answer = await fetch(address, { method, body: json ? JSON.stringify(body) : body, headers: json ? { "Content-Type": "application/json" } : {} });
    if (answer.status === 401) return location.assign("/sign-in");
    const result = await answer.json();
    const output = form?.querySelector("output");
    output?.replaceChildren();
    if (!answer.ok) return output ? output.append(element("p", { className: "problem", textContent: result.detail })) : say(result.detail, { problem: true });
    if (!result.download) await refresh(form?.dataset.then);
    say(result.summary, { undo: result.can_be_undone && result.id });
    if (result.token) document.getElementById("token").append(element("code", { textContent: result.token }), " Copy it now: it is shown only this once.");
    if (result.download) {
      const link = element("a", { href: result.download, textContent: "Download again", download: "" });
      output.append(...result.notes.map((note) => element("p", { textContent: note })), link);
      link.click();
    }
  } catch {
    say("HQ did not answer. Check the connection, and reload to see whether the change was made.", { problem: true });
  } finally {
    busy = false;
    document.body.ariaBusy = "false";
  }
}

// A name that ends in [] gives a list. Empty fields are left out, and so are those before the pressed button's own.
function fieldsOf(form, button) {
  const data = new FormData(form, button);
  if (button?.name) data.set(button.name, button.value);
  if (form.querySelector("[type=file]")) return data;
  const fields = {};
  for (const [name, value] of data) {
    if (name.endsWith("[]")) (fields[name.slice(0, -2)] ??= []).push(value);
    else if (name === "cells") Object.assign(fields, JSON.parse(value));
    else if (value !== "") fields[name] = value;
  }
  return fields;
}

document.addEventListener("submit", (event) => {
  const { target: form, submitter: button } = event;
  if (form.dataset.api === undefined) return;
  event.preventDefault();
  if (form.querySelector(".tick input") && !form.querySelector(".tick :checked")) return say("Tick at least one picture first.", { problem: true });
  if (button?.dataset.confirm && !confirm(button.dataset.confirm)) return;
  const method = button?.dataset.method ?? form.dataset.method ?? "POST";
  send(method, button?.dataset.api ?? form.dataset.api, method === "DELETE" ? null : fieldsOf(form, button), form);
});

document.addEventListener("keydown", (event) => {
  const typing = event.target.closest("input:not([type=checkbox]), select, textarea");
  if (event.key === "Escape") return typing ? typing.blur() : toast.replaceChildren();
  if (typing || event.ctrlKey || event.metaKey || event.altKey || event.shiftKey) return;
  if (event.target.closest(".tick") && event.key.startsWith("Arrow")) return step(event);
  const target = document.querySelector(`[data-key~="${CSS.escape(event.key.toLowerCase())}"]`);
  if (!target || event.repeat || busy) return;
  event.preventDefault();
  target.matches("input, select") ? target.focus() : target.click();
});

function step(event) {
  const tiles = [...event.target.closest("form").querySelectorAll(".tick")];
  const across = tiles.filter((tile) => tile.offsetTop === tiles[0].offsetTop).length;
  const by = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -across, ArrowDown: across }[event.key];
  tiles[tiles.indexOf(event.target.closest(".tick")) + by]?.querySelector("input").focus();
  event.preventDefault();
}

document.addEventListener("click", (event) => {
  const boxes = [...(event.target.closest("form")?.querySelectorAll(".tick input") ?? [])];
  if (event.target.closest("[data-tick-all]")) {
    const all = boxes.every((box) => box.checked);
    for (const box of boxes) box.checked = !all;
  } else if (boxes.includes(event.target)) {
    const ends = [boxes.indexOf(lastTicked), boxes.indexOf(event.target)].sort((a, b) => a - b);
    if (event.shiftKey && ends[0] >= 0) for (const box of boxes.slice(ends[0], ends[1] + 1)) box.checked = event.target.checked;
    lastTicked = event.target;
  }
});

document.addEventListener("change", (event) => {
  if (event.target.matches(".filters select")) event.target.form.requestSubmit();
});

document.addEventListener("input", (event) => {
  if (!event.target.matches("[data-narrow]")) return;
  const wanted = event.target.value.trim().toLowerCase();
  for (const card of document.querySelectorAll(event.target.dataset.narrow)) card.hidden = !card.textContent.toLowerCase().includes(wanted);
});

// With the start in its address, a browser would fetch the clip before anyone asks to see it.
document.addEventListener("loadedmetadata", ({ target }) => (target.currentTime = Number(target.dataset.start)), true);

function listen(list) {
  const show = (state) => Object.assign(document.getElementById("connection"), { textContent: state, className: state });
  const events = (stream = new EventSource(list.dataset.events));
  events.onopen = () => show("live");
  events.onmessage = (event) => {
    const { order, changed } = JSON.parse(event.data);
    for (const card of [...list.children]) if (!order.includes(Number(card.dataset.id)) || card.dataset.id in changed) card.remove();
    order.forEach((id, place) => {
      const card = id in changed ? element("template", { innerHTML: changed[id] }).content.firstElementChild : list.querySelector(`[data-id="${id}"]`);
      if (card !== list.children[place]) list.insertBefore(card, list.children[place] ?? null);
    });
  };
  events.onerror = async () => {
    show("reconnecting");
    // The browser retries a dropped connection by itself, but not one that was answered with an error.
    if (events.readyState === EventSource.CLOSED) later(5000);
  };
}

function later(milliseconds) {
  clearTimeout(timer);
  const again = () => later(milliseconds);
  timer = setTimeout(() => (busy || document.activeElement.matches("input, select") ? again() : refresh().catch(again)), milliseconds);
}

function start() {
  stream?.close();
  if (matchMedia("(min-width: 60rem)").matches) document.getElementById("filters")?.setAttribute("open", "");
  clearTimeout(timer);
  // A browser allows only six connections to a host, so a hidden tab gives its own back.
  const list = document.querySelector("[data-events]");
  if (list && !document.hidden) listen(list);
  const wait = document.querySelector("[data-refresh]")?.dataset.refresh;
  if (wait && !document.hidden) later(Number(wait));
}

document.addEventListener("visibilitychange", () => (!document.hidden && stream ? refresh().catch(start) : start()));
start();
