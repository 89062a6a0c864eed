// Asks the server for its status every second, and shows it.

import * as cards from "./cards.js";
import { Chart } from "./chart.js";
import { byId, html, show } from "./dom.js";
import { count, duration, percent } from "./format.js";

/** @import { Figures, Pressure, Status } from "../status.js" */

const pollMillis = 1000;
const patienceMillis = 5000;

// A relative URL would inherit any credentials in the page's own, which fetch refuses.
const source = new URL("status.json", location.origin + location.pathname);
const chart = new Chart(byId("chart"));

/** @type {Date | undefined} when the figures on the page arrived */
let heard;

/**
 * @param {string} state
 * @param {string} tone
 * @param {string} notice
 * @param {boolean} stale whether the figures on the page are out of date
 */
function showState(state, tone, notice, stale) {
  if (stale && heard) notice += ` The figures below are from ${heard.toLocaleString()}.`;
  for (const [id, text] of Object.entries({ state, notice })) {
    const element = byId(id);
    element.classList.remove("good", "warn", "bad");
    element.classList.add(tone);
    element.hidden = text === "";
    // A screen reader would announce the same text again.
    if (element.textContent !== text) element.textContent = text;
  }
  byId("figures").classList.toggle("stale", stale);
  document.title = tone === "good" ? "Seep" : `Seep: ${state}`;
}

/**
 * @param {string} id
 * @param {number | undefined} rate
 * @param {string} [remark]
 */
function showRate(id, rate, remark = "") {
  show(id, rate === undefined ? "–" : count(rate), html("small", "", ` /s${remark}`));
}

/** @param {Figures} f */
function showFigures(f) {
  byId("figures").hidden = false;
  const now = f.Rates.at(-1);
  showRate("allowed", now?.Allowed);
  showRate("denied", now?.Denied, now?.Denied ? ` · ${percent(now.Denied / (now.Allowed + now.Denied))}` : "");
  showRate("commands", now && f.CommandRate);
  show("clients", count(f.Clients));
  show("keys", f.Keys === undefined ? "unknown" : count(f.Keys));
  show("pending", f.PendingHits === undefined ? "unknown" : count(f.PendingHits));
  chart.show(f.Rates);
  show("most-denied", ...cards.mostDenied(f.MostDenied));
  show("busiest", ...cards.busiest(f.Busiest));
  show("captchas", ...cards.captchas(f.Captchas));
  show("memory", ...cards.memory(f.Memory));
  show("persistence", ...cards.persistence(f.Persistence));
  show("cluster", ...cards.cluster(f.Cluster));
}

/** @param {Pressure} p */
function pressureNotice(p) {
  const costs = Object.entries({
    "Requests refused with OOM": p.Refused,
    "Hits that leak early": p.Joined,
    "Challenges and tokens dropped": p.Dropped,
  });
  const rates = costs.filter(([, rate]) => rate > 0).map(([cost, rate]) => `${cost}: ${count(Math.max(rate, 1))} /s.`);
  return `Memory is full. ${rates.join(" ")} Callers who have a key are still counted.`;
}

/** @param {Status} status */
function showStatus({ State: state, Version: version, Figures: figures }) {
  show("about", `version ${version}`, figures ? ` · up ${duration(figures.Uptime)}` : "");
  if (figures) {
    heard = new Date();
    showFigures(figures);
  }
  const pressure = figures?.Memory.Pressure;
  if (state !== "ready") showState(state, figures ? "bad" : "warn", `This node is not ready: ${state}.`, !figures);
  else if (pressure) showState("memory full", "warn", pressureNotice(pressure), false);
  else showState(state, "good", "", false);
}

/** @returns {Promise<Status | undefined>} nothing if there is no status, which the page then says */
async function fetchStatus() {
  try {
    const response = await fetch(source, {
      headers: { "X-Requested-With": "fetch" },
      signal: AbortSignal.timeout(patienceMillis),
    });
    if (response.ok) return await response.json();
    if (response.status === 401)
      showState("locked", "bad", "The password has changed. Reload the page to give the new one.", true);
    else showState("no status", "bad", `The server answered with HTTP status ${response.status}. Still trying.`, true);
  } catch (error) {
    const silent = error instanceof DOMException && error.name === "TimeoutError";
    const trouble = silent ? `did not answer within ${patienceMillis / 1000} s` : "is unreachable";
    showState("unreachable", "bad", `Seep ${trouble}. Still trying.`, true);
  }
  return undefined;
}

for (;;) {
  const status = document.hidden ? undefined : await fetchStatus();
  if (status) showStatus(status);
  await new Promise((resolve) => setTimeout(resolve, pollMillis));
}
