// Forms that call the API, keys, ticking, and the live list. Pages come whole from the server.

const toast = document.getElementById("toast");
let busy = false;
let lastTicked = null;
let stream = null;
let timer = null;
let refreshes = 0;
let drawn = null;
let lastStrayKey = -Infinity;

const FIELD = "input:not([type=checkbox]), select, textarea";
const LIST = ".cards, tbody";
const ITEM = `:is(${LIST}) > *`;
const FEW = 5; // items of a list, which Tab may well go through
const TYPING_PAUSE = 1500; // milliseconds

function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

const texts = JSON.parse(document.body.dataset.texts);
const _ = (english) => texts[english] ?? english;
const inLanguage = { "Panthoot-Language": document.documentElement.lang };
const sentence = (text) => text[0].toUpperCase() + text.slice(1);
const paragraphs = (lines) => lines.map((textContent) => element("p", { textContent }));

function say(text, { problem = false, undo = null } = {}) {
  toast.className = problem ? "problem" : "";
  toast.replaceChildren(element("span", { textContent: sentence(text) }));
  if (undo) {
    toast.append(element("button", {
      textContent: _("Undo"),
      onclick: () => send("POST", "/api/v1/actions/undo", { action: undo }),
    }));
  }
  toast.append(element("button", { textContent: "×", ariaLabel: _("Close"), onclick: () => toast.replaceChildren() }));
}

function ask(text) {
  const dialog = document.getElementById("question");
  dialog.querySelector("p").textContent = text;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "insist")));
}

// The draft: what the user has ticked or typed, and not sent. It outlives a refresh, a reload and Back.
// A browser would restore it by place, and so onto other pictures; here each entry is keyed by what it is about.
const returned = performance.getEntriesByType("navigation")[0]?.type !== "navigate";
const draft = new Map(returned ? JSON.parse(sessionStorage.getItem(location.href)) : null);
const draftFields = (
  within,
) => [...within.querySelectorAll("form[data-api] [name]:not(button, [type=hidden], [type=password], [type=file])")];
const entryOf = (field) => (field.type === "checkbox" ? field.checked : field.value);

function keyOf(field) {
  if (field.closest(".tick")) return `${field.name}${field.value}`;
  const subjects = [...field.form.querySelectorAll("[type=hidden]:not([data-shown-file])")].map((each) => each.value);
  const given = field.defaultValue ?? field.querySelector("[selected]")?.value;
  return JSON.stringify([field.form.dataset.api, field.form.dataset.about, subjects, field.name, given]);
}

function note(field) {
  draft.set(keyOf(field), entryOf(field));
}

function restoreDraft() {
  for (const form of document.querySelectorAll("form:is([data-api], .filters):not(:has([type=password]))")) {
    form.autocomplete = "off";
  }
  for (const field of draftFields(document)) {
    if (draft.has(keyOf(field))) field[field.type === "checkbox" ? "checked" : "value"] = draft.get(keyOf(field));
  }
}

// If the field that is being typed in went with the old page, the next letters would run as shortcuts.
function goOnTyping(old) {
  const alike = draftFields(document).filter((field) =>
    field.name === old.name && field.form.dataset.api === old.form?.dataset.api
  );
  const heir = alike.find((field) => keyOf(field) === keyOf(old)) ?? alike[0];
  if (!heir) return (lastStrayKey = performance.now());
  if (draft.has(keyOf(old)) && !heir.defaultValue) {
    heir.value = old.value;
    draft.delete(keyOf(old));
    note(heir);
  }
  heir.focus();
}

// Nobody need have been looking at a refresh that came unasked, so what it shows does not count as seen.
async function refresh(address = location.href, { unasked = false } = {}) {
  const turn = ++refreshes;
  const answer = await fetch(address);
  if (answer.redirected) return location.assign(answer.url);
  const fresh = new DOMParser().parseFromString(await answer.text(), "text/html").querySelector("main");
  if (turn !== refreshes) return;
  const main = document.querySelector("main");
  const typing = document.activeElement.closest(FIELD);
  const hasChosenFile = [...main.querySelectorAll("[type=file]")].some((field) => field.files.length);
  if (unasked && (busy || hasChosenFile || typing?.matches("select, [type=password]"))) return start();
  if (unasked && main.dataset.seen) fresh.dataset.seen = main.dataset.seen;
  if (unasked && !stream && drawn === fresh.outerHTML) return start();
  drawn = fresh.outerHTML;
  const open = [...document.querySelectorAll("details[open][id]")].map((each) => each.id);
  main.replaceWith(fresh);
  for (const id of open) document.getElementById(id)?.setAttribute("open", "");
  if (!unasked) history.replaceState(null, "", address);
  start();
  if (typing) goOnTyping(typing);
}

// HQ refuses a change that would replace what this page has not shown, or that may be a slip. The user then chooses.
async function call(method, address, body) {
  const json = body && !(body instanceof FormData);
  const { seen } = document.querySelector("main").dataset;
  const headers = {
    ...inLanguage,
    "Panthoot-Ask": "true",
    ...(seen && { "Panthoot-Seen": seen }),
    ...(json && { "Content-Type": "application/json" }),
  };
  for (;;) {
    const answer = await fetch(address, { method, body: json ? JSON.stringify(body) : body, headers });
    const result = await answer.json();
    if (!result.insist || !(await ask(result.detail))) return { answer, result };
    Object.assign(headers, result.insist);
  }
}

// Until the page shows what follows from one change, a key must not make another.
async function send(method, address, body, { form, then, preview } = {}) {
  if (busy) return;
  busy = true;
  document.body.ariaBusy = "true";
  const typing = document.activeElement.closest(FIELD);
  const sent = (form ? draftFields(form) : []).filter((field) => entryOf(field) !== false).map((
    field,
  ) => [keyOf(field), entryOf(field)]);
  typing?.blur();
  try {
    const { answer, result } = await call(method, preview ? `${address}?dry_run=true` : address, body);
    if (answer.status === 401) return location.assign("/sign-in");
    const output = form?.querySelector("output");
    output?.replaceChildren();
    if (result.insist) return await refresh();
    if (!answer.ok) {
      typing?.focus();
      return output
        ? output.append(element("p", { className: "problem", textContent: result.detail }))
        : say(result.detail, { problem: true });
    }
    if (preview) {
      const go = element("button", {
        type: "button",
        className: "primary",
        textContent: _("Confirm"),
        onclick: () => send(method, address, body, { form, then }),
      });
      return output.append(
        element("strong", { textContent: sentence(result.summary) }),
        ...paragraphs(result.notes),
        go,
      );
    }
    for (const [key, entry] of sent) if (draft.get(key) === entry) draft.delete(key);
    if (!result.download) await refresh(then);
    say(result.summary, { undo: result.can_be_undone && result.id });
    if (result.token) {
      document.getElementById("token").append(
        element("code", { textContent: result.token }),
        " ",
        _("Copy it now: it is shown only this once."),
      );
    }
    if (result.download) {
      const link = element("a", { href: result.download, textContent: _("Download again"), download: "" });
      output.append(...paragraphs(result.notes), link);
      link.click();
    }
  } catch {
    say(_("HQ did not answer. Check the connection, and reload to see whether the change was made."), {
      problem: true,
    });
  } finally {
    busy = false;
    document.body.ariaBusy = "false";
  }
}

// A name that ends in [] gives a list, and one like `list.0.key` a list of objects. Empty fields are left out, and so are those before the pressed button's own.
function fieldsOf(form, button) {
  const data = new FormData(form, button);
  if (button?.name) data.set(button.name, button.value);
  if (form.querySelector("[type=file]")) return data;
  const fields = {};
  for (const [name, value] of data) {
    if (name.endsWith("[]")) (fields[name.slice(0, -2)] ??= []).push(value);
    else if (name === "cells") Object.assign(fields, JSON.parse(value));
    else if (name.includes(".")) {
      const [list, place, key] = name.split(".");
      ((fields[list] ??= [])[place] ??= {})[key] = value;
    } else if (value !== "") fields[name] = value;
  }
  return fields;
}

document.addEventListener("submit", (event) => {
  const { target: form, submitter: button } = event;
  if (form.dataset.api === undefined) return;
  event.preventDefault();
  if (form.querySelector(".tick input") && !form.querySelector(".tick :checked")) {
    return say(_("Tick at least one picture first."), { problem: true });
  }
  if (button?.dataset.confirm && !confirm(button.dataset.confirm)) return;
  const method = button?.dataset.method ?? form.dataset.method ?? "POST";
  const chosen = [...form.querySelectorAll("select[data-api]")].find((select) => select.value);
  const address = button?.dataset.api ?? (chosen ?? form).dataset.api;
  const then = button?.dataset.then ?? form.dataset.then;
  send(method, address, method === "DELETE" ? null : fieldsOf(form, button), {
    form,
    then,
    preview: "preview" in form.dataset,
  });
});

document.addEventListener("keydown", (event) => {
  if (document.querySelector("dialog[open]")) return;
  const typing = event.target.closest(FIELD);
  if (event.key === "Escape") return typing ? typing.blur() : toast.replaceChildren();
  if (!typing && event.timeStamp - lastStrayKey < TYPING_PAUSE) return void (lastStrayKey = event.timeStamp);
  if (typing || event.ctrlKey || event.metaKey || event.altKey || event.shiftKey) return;
  if (event.target.closest(ITEM) && event.key.startsWith("Arrow")) return step(event);
  if (event.key === " " && event.target.matches("button, summary, input, video")) return;
  const target = document.querySelector(
    `[data-key~="${CSS.escape(event.key === " " ? "space" : event.key.toLowerCase())}"]`,
  );
  if (!target || (event.repeat && !target.dataset.do)) return;
  event.preventDefault();
  if (target.matches(FIELD)) {
    target.closest("details")?.setAttribute("open", "");
    target.focus();
    target.select?.();
  } else if (!busy) target.click();
});

function step(event) {
  const item = event.target.closest(ITEM);
  const tiles = stopsIn(item.parentElement);
  const across = tiles.filter((tile) => tile.offsetTop === tiles[0].offsetTop).length;
  const by = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -across, ArrowDown: across }[event.key];
  const next = tiles[tiles.indexOf(item) + by];
  if (next) controlsOf(next)[0].focus();
  event.preventDefault();
}

// Tab stops once in a grid of pictures or a table, however long it is. Arrows move within it.
const controlsOf = (item) =>
  [item, ...item.querySelectorAll("*")].filter((each) =>
    each.matches("a[href], button, input:not([type=hidden]), select, summary")
  );
const stopsIn = (list) => [...list.children].filter((item) => !item.hidden && controlsOf(item).length);

function rove(list) {
  const stops = stopsIn(list);
  const current = stops.find((item) => item.contains(document.activeElement)) ?? stops[0];
  const isLong = stops.length > FEW;
  for (const item of stops) {
    for (const control of controlsOf(item)) {
      control.tabIndex = isLong && item !== current ? -1 : 0;
    }
  }
}

const roveAll = () => document.querySelectorAll(LIST).forEach(rove);
document.addEventListener("focusin", ({ target }) => target.closest(LIST) && rove(target.closest(LIST)));

document.addEventListener("click", (event) => {
  const boxes = [...(event.target.closest("form")?.querySelectorAll(".tick input") ?? [])];
  if (event.target.closest("[data-tick-all]")) {
    const all = boxes.every((box) => box.checked);
    for (const box of boxes) box.checked = !all;
  } else if (boxes.includes(event.target)) {
    const ends = [boxes.indexOf(lastTicked), boxes.indexOf(event.target)].sort((a, b) => a - b);
    if (event.shiftKey && ends[0] >= 0) {
      for (const box of boxes.slice(ends[0], ends[1] + 1)) box.checked = event.target.checked;
    }
    lastTicked = event.target;
  } else if (event.target.matches("a[data-more]")) {
    event.preventDefault();
    refresh(event.target.href).catch(() => location.assign(event.target.href));
  }
  for (const box of boxes) box.checked === box.defaultChecked ? draft.delete(keyOf(box)) : note(box);
});

document.addEventListener("change", (event) => {
  if (event.target.matches(".filters select")) event.target.form.requestSubmit();
});

document.addEventListener("input", (event) => {
  if (draftFields(document).includes(event.target)) note(event.target);
  event.target.closest("[data-preview]")?.querySelector("output").replaceChildren();
  if (!event.target.matches("[data-narrow]")) return;
  const wanted = event.target.value.trim().normalize();
  for (const card of document.querySelectorAll(event.target.dataset.narrow)) {
    card.hidden = !mentions(card.textContent, wanted);
  }
  roveAll();
});

const byLetters = new Intl.Collator("en", { sensitivity: "base" });

// Whatever the case and the accents.
function mentions(text, wanted) {
  return [...text].some((_, start) => byLetters.compare(text.slice(start, start + wanted.length), wanted) === 0);
}

// With the start in its address, a browser would fetch the clip before anyone asks to see it.
document.addEventListener("loadedmetadata", ({ target }) => (target.currentTime = Number(target.dataset.start)), true);

// A video tells only that it failed. HQ's answer has the cause.
async function explainSilence({ target }) {
  if (!target.matches?.("video")) return;
  const cause = await fetch(target.src, { headers: { ...inLanguage, Range: "bytes=0-0" } })
    .then(async (answer) => (answer.ok ? _("This browser cannot play H.264 video.") : (await answer.json()).detail))
    .catch(() => _("HQ did not answer."));
  Object.assign(document.getElementById("no-file"), {
    textContent: `${_("The clip does not play.")} ${sentence(cause)}`,
    className: "problem",
  });
}

document.addEventListener("error", explainSilence, true);

// The chosen option stays, even if it is no longer offered.
function offer(select, options) {
  const [all, chosen] = [select.options[0], select.selectedOptions[0]];
  const offered = options.map(([value, text]) => new Option(text, value));
  select.replaceChildren(
    all,
    ...offered,
    ...(offered.some((each) => each.value === chosen.value) || chosen === all ? [] : [chosen]),
  );
  select.value = chosen.value;
}

function listen(list) {
  const show = (className, textContent) =>
    Object.assign(document.getElementById("connection"), { className, textContent });
  const events = (stream = new EventSource(list.dataset.events));
  events.onopen = () => show("live", _("live"));
  events.onmessage = (event) => {
    const { order, changed, older } = JSON.parse(event.data);
    const next = new URL(location.href);
    next.searchParams.set("before", older);
    Object.assign(document.getElementById("older"), { href: next, hidden: !older });
    for (const card of [...list.children]) {
      if (!order.includes(Number(card.dataset.id)) || card.dataset.id in changed) card.remove();
    }
    order.forEach((id, place) => {
      const card = id in changed
        ? element("template", { innerHTML: changed[id] }).content.firstElementChild
        : list.querySelector(`[data-id="${id}"]`);
      if (card !== list.children[place]) list.insertBefore(card, list.children[place] ?? null);
    });
    rove(list);
  };
  events.addEventListener("choices", (event) => {
    for (const [name, options] of Object.entries(JSON.parse(event.data))) {
      offer(document.querySelector(`.filters [name=${name}]`), options);
    }
  });
  events.onerror = () => {
    show("reconnecting", _("reconnecting"));
    // The browser retries a dropped connection by itself, but not one that was answered with an error.
    if (events.readyState === EventSource.CLOSED) later(5000);
  };
}

function later(milliseconds) {
  clearTimeout(timer);
  const again = () => later(milliseconds);
  const address = document.querySelector("[data-refresh-from]")?.dataset.refreshFrom;
  timer = setTimeout(() => (busy ? again() : refresh(address, { unasked: true }).catch(again)), milliseconds);
}

function start() {
  restoreDraft();
  roveAll();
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
addEventListener("pagehide", () => sessionStorage.setItem(location.href, JSON.stringify([...draft])));
addEventListener("pageshow", (event) => event.persisted && refresh());
start();
