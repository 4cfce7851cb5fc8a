// Keeps the page current while it is visible.

import { chosenCategory, showDetail, watchChoice } from "./detail.js";
import { showOverview, showStatus } from "./overview.js";
import { query, showTable, watchControls } from "./table.js";

const REFRESH_MS = 1500;
const PATIENCE_MS = 10_000;
let timer;
let current = new AbortController();

async function get(path, parameters, signal) {
  // Not relative to the document, whose address may hold the token: fetch refuses such an address.
  const url = new URL(`api/${path}?${new URLSearchParams(parameters)}`, location.origin + location.pathname);
  const response = await fetch(url, { signal: AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)]) });
  if (response.status === 404) return null;
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

async function load(signal) {
  const overview = await get("overview", {}, signal);
  showOverview(overview);
  if (!overview.model) return;
  const id = chosenCategory();
  showDetail(id, id === null ? null : await get("category", { id }, signal), overview);
  showTable(await get("categories", query, signal), overview, id);
}

async function refresh() {
  clearTimeout(timer);
  current.abort();
  if (document.hidden) return;
  const { signal } = (current = new AbortController());
  try {
    await load(signal);
  } catch (error) {
    if (signal.aborted) return;
    console.error(error);
    showStatus("Unreachable");
  }
  if (!signal.aborted) timer = setTimeout(refresh, REFRESH_MS);
}

watchControls(refresh);
watchChoice(refresh);
document.addEventListener("visibilitychange", refresh);
refresh();
