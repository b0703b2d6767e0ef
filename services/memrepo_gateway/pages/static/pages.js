// Optional enhancements: every page works without this file.
"use strict";

// Dates are in the page's language, written as in the reader's region.
const language = document.documentElement.lang;
const locale = navigator.languages.find((tag) => tag.split("-")[0] === language) ?? language;
const moments = new Intl.DateTimeFormat(locale, { dateStyle: "medium", timeStyle: "short" });
for (const time of document.querySelectorAll("time[data-moment]")) {
  time.title = time.textContent;
  time.textContent = moments.format(new Date(time.dateTime));
}
const ownDays = new Intl.DateTimeFormat(locale, { dateStyle: "medium" });
for (const time of document.querySelectorAll("time[data-day]")) {
  time.title = moments.format(new Date(time.dateTime));
  time.textContent = ownDays.format(new Date(time.dateTime));
}
// A day that came without a time is the same everywhere.
const days = new Intl.DateTimeFormat(locale, { dateStyle: "medium", timeZone: "UTC" });
for (const time of document.querySelectorAll("time:not([data-moment])")) {
  const day = new Date(time.dateTime);
  if (/^\d{4}-\d\d-\d\d$/.test(time.dateTime) && !isNaN(day)) time.textContent = days.format(day);
}

// A notice is about what was just done, so a reload should not repeat it.
const address = new URL(location);
if (address.searchParams.has("done")) {
  address.searchParams.delete("done");
  history.replaceState(null, "", address);
}

addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key === "/" && search && !event.target.matches("input, textarea") && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    search.select();
  }
});

// An erasure can take a while, and should be sent once. A download leaves the page as it is.
addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post" || form.action.endsWith("/export")) return;
  if (form.ariaBusy) event.preventDefault();
  form.ariaBusy = "true";
});
addEventListener("pageshow", () => {
  for (const form of document.forms) form.ariaBusy = null;
});

// A change is ticked together with those that it needs, and unticked with those that need it.
function tickRelated(box) {
  const needs = (one) => one.dataset.needs?.split(" ").map((number) => `action-${number}`) ?? [];
  const related = box.checked
    ? needs(box).map((name) => box.form.elements[name])
    : [...box.form.querySelectorAll("[data-needs]")].filter((other) => needs(other).includes(box.name));
  for (const other of related) {
    if (!other || other.checked === box.checked) continue;
    other.checked = box.checked;
    tickRelated(other);
  }
}
addEventListener("change", (event) => event.target.matches(".choosable input") && tickRelated(event.target));

async function follow(dream, wait) {
  await new Promise((resolve) => setTimeout(resolve, wait));
  const response = await fetch(dream.dataset.pending).catch(() => null);
  if (response && response.status < 500) {
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const now = page.querySelector("[data-pending]");
    if (!now) return location.reload();
    for (const part of [".badge", "[data-progress]"]) {
      const [shown, text] = [dream.querySelector(part), now.querySelector(part).textContent];
      if (shown.textContent !== text) shown.textContent = text;
    }
  }
  return follow(dream, Math.min(wait * 1.5, 3000));
}
for (const dream of document.querySelectorAll("[data-pending]")) follow(dream, 300);

// Lets a platform fit its frame to the page. Only allowed origins can be the parent, and a height tells them nothing.
if (parent !== window) {
  new ResizeObserver(() => {
    parent.postMessage({ type: "memrepo:height", height: Math.ceil(document.body.getBoundingClientRect().height) }, "*");
  }).observe(document.body);
}
