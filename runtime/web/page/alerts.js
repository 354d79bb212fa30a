// Lists of alerts, and acknowledging one.

import { byId, fromTemplate, setText, showList } from "./dom.js";
import { ask } from "./server.js";

// For this long after a touch no row moves or goes, so that a second tap cannot land on another alarm.
const HOLD_MS = 3000;
// An alarm that has just pushed into the list cannot be acknowledged yet: the finger was on its way to another.
const UNSEEN_MS = 700;

const taps = new Map(); // by alert: "sending", "done", or why it failed
let shown = [];
let arrivals = new Map(); // by alert: since when it has waited
let touchedAt = -Infinity;

for (const event of ["pointerdown", "keydown"]) {
  byId("alerts").addEventListener(event, () => (touchedAt = performance.now()));
}

export function showRows(parent, rows, addressOf, update = () => {}) {
  showList(parent, rows, (row) => row.key, () => fromTemplate("alert"), (node, row) => {
    node.className = `alert ${row.level} ${row.can_acknowledge ? "pressing" : row.active ? "" : "over"}`;
    setText(node.querySelector("strong"), row.text);
    setText(node.querySelector(".when"), [row.when, row.note].filter(Boolean).join(" · "));
    Object.assign(node.querySelector(".badge"), { textContent: row.level, className: `badge ${row.active ? row.level : ""}` });
    const address = addressOf(row);
    Object.assign(node.querySelector(".evidence"), { hidden: !address, href: address ?? "#" });
    node.querySelector(".acknowledge").hidden = true;
    update(node, row);
  });
}

export const evidenceAddress = (row) => row.evidence && `#alert=${row.key}&evidence=${row.evidence}`;

export function showAlerts(rows) {
  const held = performance.now() - touchedAt < HOLD_MS;
  const latest = new Map(rows.map((row) => [row.key, row]));
  const arrivedAt = shown.length ? performance.now() : -Infinity;
  arrivals = new Map(rows.filter((row) => row.can_acknowledge).map(({ key }) => [key, arrivals.get(key) ?? arrivedAt]));
  if (held) {
    const before = new Set(shown.map((row) => row.key));
    const kept = shown.map((row) => latest.get(row.key) ?? { ...row, can_acknowledge: false, active: false });
    shown = [...kept, ...rows.filter((row) => !before.has(row.key))];
  } else {
    shown = rows;
    for (const [key, tap] of taps) {
      if (tap === "done" || (tap !== "sending" && !latest.get(key)?.can_acknowledge)) taps.delete(key);
    }
  }
  draw(held);
}

function draw(held) {
  const list = byId("alerts");
  const heights = new Map([...list.children].map((node) => [node, held ? `${node.offsetHeight}px` : ""]));
  showRows(list, shown, evidenceAddress, (node, row) => {
    const tap = taps.get(row.key);
    const button = node.querySelector(".acknowledge");
    const done = tap === "done" || !row.can_acknowledge;
    node.style.minHeight = heights.get(node) ?? "";
    button.hidden = !row.can_acknowledge && !tap;
    button.disabled = done || tap === "sending" || performance.now() - arrivals.get(row.key) < UNSEEN_MS;
    button.onclick = () => acknowledge(row.key);
    setText(button, done ? "Acknowledged" : tap === "sending" ? "Sending…" : "Acknowledge");
    setText(node.querySelector(".failure"), button.disabled ? "" : tap ?? "");
  });
}

async function acknowledge(key) {
  touchedAt = performance.now();
  taps.set(key, "sending");
  draw(true);
  const { status } = await ask(`acknowledge/${key}`, { method: "POST", headers: { "X-Thermwatch": "1" } });
  const failure = `NOT acknowledged: ${status ? "the server refused" : "no answer came"}. Try again.`;
  taps.set(key, status === 204 || status === 409 ? "done" : failure); // 409: someone else was quicker
  touchedAt = performance.now();
  draw(true);
}
