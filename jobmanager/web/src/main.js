// Follows the address's fragment, and keeps its page fresh.
import { Refusal } from "./api.js";
import { configurationPage, overviewPage, taskManagersPage } from "./cluster.js";
import { find, h, render } from "./dom.js";
import { jobPage } from "./job.js";
import { signInPage } from "./sign-in.js";
import { links } from "./widgets.js";

const REFRESH_MS = 1000;

let live = true;
let timer = 0;
/** Counts refreshes, so that a slow one cannot overwrite a later one. */
let latest = 0;

/** @param {string[]} route */
function load([section, ...rest]) {
  if (section === "jobs" && rest.length > 0) return jobPage(rest);
  if (section === "taskmanagers") return taskManagersPage();
  return section === "configuration" ? configurationPage() : overviewPage();
}

/** @param {string} section */
function showSections(section = "jobs") {
  const targets = links([
    ["Jobs", "#/", section === "jobs"],
    ["TaskManagers", "#/taskmanagers", section === "taskmanagers"],
    ["Configuration", "#/configuration", section === "configuration"],
  ]);
  render(find("#sections"), targets);
}

/** @param {import("./widgets.js").Page} page */
function show({ title, content }) {
  const focused = document.activeElement;
  document.title = `${title} · Weir`;
  render(find("main"), content);
  if (focused && !focused.isConnected) find("main").focus({ preventScroll: true });
}

async function refresh() {
  clearTimeout(timer);
  const turn = ++latest;
  const route = location.hash.match(/\w+/g) ?? [];
  showSections(route[0]);
  const page = await load(route).catch((/** @type {Error} */ error) => error);
  if (turn !== latest) return;
  const lost = page instanceof Error && !(page instanceof Refusal);
  render(find("#trouble"), [lost && `The JobManager does not answer (${page.message}).`]);
  find("main").classList.toggle("stale", lost);
  if (page instanceof Refusal) {
    if (page.status === 401) return show(signInPage(refresh));
    const title = page.status === 503 ? "Not available" : "Not found";
    show({ title, content: [h("h1", {}, title), h("p", {}, page.message)] });
  } else if (!(page instanceof Error)) {
    show(page);
  }
  if (live && !document.hidden) timer = setTimeout(refresh, REFRESH_MS);
}

const root = document.documentElement;
root.style.colorScheme = localStorage.getItem("theme") ?? "";
find("#theme").onclick = () => {
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const other = preferred === "dark" ? "light" : "dark";
  root.style.colorScheme = root.style.colorScheme === other ? "" : other;
  localStorage.setItem("theme", root.style.colorScheme);
};
find("#live").onclick = () => {
  live = !live;
  find("#live").ariaPressed = String(live);
  refresh();
};
addEventListener("hashchange", refresh);
document.addEventListener("visibilitychange", () => live && refresh());
refresh();
