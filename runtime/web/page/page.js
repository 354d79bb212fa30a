// Following the run, and saying in the header whether the rest of the page can be believed.

import { evidenceAddress, showAlerts, showRows } from "./alerts.js";
import { checkAges, showCameras } from "./cameras.js";
import { byId, element, setText } from "./dom.js";
import { hideEvidence, showEvidence } from "./evidence.js";
import { showReview } from "./review.js";
import { ask, pause } from "./server.js";

const STATE_EVERY_MS = 400;
const LOCKED = { text: "LOCKED: the token has changed", also: "Open the new link.", level: "alarm", pressing: true };
const OFFLINE = { text: "NO CONNECTION", also: "This page is out of date.", level: "alarm", pressing: true };
const CLOSED = { text: "The review has ended", also: "Start thermwatch review again to go on.", level: "warning" };

let state = null;
let trouble = null;

function headline(oldCameras) {
  const status = trouble ?? state?.status ?? { text: "Connecting" };
  if (trouble || !oldCameras.length || document.hidden) return status;
  const old = `OLD PICTURE: ${oldCameras.join(", ")}`;
  // An old picture must never pass for a quiet sea.
  if (!status.level) return { text: old, also: "The camera or the link is slow, or has stopped.", level: "warning" };
  return { ...status, also: status.also || old };
}

function showHeader() {
  const { text, also = "", level = "good", pressing } = headline(checkAges());
  setText(byId("status"), text);
  setText(byId("also"), also);
  document.querySelector("header").className = `${level} ${pressing ? "pressing" : ""}`;
  document.title = ["good", "caution"].includes(level) ? "thermwatch" : `${text} · thermwatch`;
  document.body.classList.toggle("offline", Boolean(trouble));
  byId("unlock").hidden = trouble !== LOCKED;
}

function showState() {
  document.body.classList.toggle("review", state.mode === "review");
  showCameras(state);
  showAlerts(state.alerts);
  showRows(byId("journal"), state.journal, evidenceAddress);
  byId("health").replaceChildren(...state.health.map(({ text, level = "", also = "" }) =>
    element("li", { className: level }, text, element("small", {}, also))));
}

function showAddress() {
  if (state.mode === "review") return showReview();
  const named = new URLSearchParams(location.hash.slice(1));
  const evidence = named.get("evidence");
  if (!evidence) return hideEvidence();
  const rows = [...state.alerts, ...state.journal].filter((row) => row.evidence === evidence);
  const row = rows.find(({ key }) => String(key) === named.get("alert")) ?? rows[0] ?? { text: "Evidence", evidence };
  showEvidence({ ...row, note: "" }, { growing: row.level !== "caution" });
  scrollTo(0, 0);
}

async function follow() {
  for (; ; await pause(STATE_EVERY_MS)) {
    const { status, body } = await ask("state.json");
    if (body && state && body.server !== state.server) {
      // Another run has the address now. Its pictures must not wait behind the evidence of the last.
      if (body.mode !== "review") history.replaceState(null, "", "./");
      return location.reload();
    }
    const ended = { finished: null, review: CLOSED }[state?.mode];
    trouble = body ? null : status === 403 ? LOCKED : ended === undefined ? OFFLINE : ended;
    if (body) {
      const first = !state;
      state = body;
      showState();
      if (first) showAddress();
    }
    showHeader();
  }
}

function setNight(night) {
  document.documentElement.classList.toggle("night", night);
  byId("night").setAttribute("aria-pressed", night);
  localStorage.setItem("night", night);
}

follow();
setInterval(showHeader, STATE_EVERY_MS);
onhashchange = () => state && showAddress();
byId("night").onclick = () => setNight(!document.documentElement.classList.contains("night"));
setNight(localStorage.getItem("night") === "true");
