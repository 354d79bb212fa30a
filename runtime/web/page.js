// Everything that comes from a run is put in with textContent, so that a class or camera name stays text.
"use strict";

const STATE_EVERY_MS = 400;
const PICTURE_EVERY_MS = 100;
const ANSWER_WITHIN_MS = 4000;
const MAX_HULL_PLOTS = 3;

const byId = (id) => document.getElementById(id);
const fromTemplate = (id) => byId(id).content.firstElementChild.cloneNode(true);
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function ask(address, options = {}) {
  const abort = new AbortController();
  setTimeout(() => abort.abort(), ANSWER_WITHIN_MS);
  return fetch(address, { ...options, signal: abort.signal });
}

// Nodes are kept from one update to the next, so that a button does not vanish under a finger.
function showList(parent, items, keyOf, make, update = () => {}) {
  const nodes = new Map([...parent.children].map((node) => [node.dataset.key, node]));
  items.forEach((item, index) => {
    const key = String(keyOf(item));
    const node = nodes.get(key) ?? make(item);
    nodes.delete(key);
    node.dataset.key = key;
    update(node, item);
    if (parent.children[index] !== node) parent.insertBefore(node, parent.children[index] ?? null);
  });
  while (parent.children.length > items.length) parent.lastElementChild.remove();
}

// The next picture is asked for only when the last has come, so a slow link shows fewer and never lags.
async function keepFresh(image, address, everyMs) {
  do {
    if (!document.hidden) {
      image.src = `${address}?${Date.now()}`;
      await Promise.race([image.decode().catch(() => {}), pause(ANSWER_WITHIN_MS)]);
    }
    await pause(everyMs);
  } while (image.isConnected);
}

function showImage(image, address, live, everyMs) {
  image.onload = image.onerror = (event) => (image.hidden = event.type === "error");
  if (live) keepFresh(image, address, everyMs);
  else image.src = address;
  return image;
}

function makeScene(scene, live) {
  const node = fromTemplate("scene");
  showImage(node.querySelector(".picture"), `${scene.folder}/snapshot.jpg`, live, PICTURE_EVERY_MS);
  return node;
}

function targetRow(target) {
  const zones = (target.zones ?? []).map((zone) => `${zone.delta_k > 0 ? "+" : ""}${zone.delta_k}\u00a0K`);
  const warmest = target.max_c === null ? "" : `${target.max_c.toFixed(1)}\u00a0°C`;
  const hull = [target.hull.replace("_", " "), ...zones].join(" ");
  const row = element("tr", "", target.hull === "anomalous" ? "alarm" : "");
  row.append(...[target.track, target.class, target.score.toFixed(2), warmest, hull].map((text) => element("td", text)));
  return row;
}

function updateScene(node, scene, live) {
  const targets = scene.record?.targets ?? [];
  node.classList.toggle("stale", Boolean(scene.stale));
  node.querySelector("h2").textContent = scene.title;
  node.querySelector(".note").textContent = scene.note || (targets.length ? "" : "No targets.");
  node.querySelector("table").hidden = !targets.length;
  node.querySelector("tbody").replaceChildren(...targets.map(targetRow));
  const judged = ["anomalous", "normal"].flatMap((hull) => targets.filter((target) => target.hull === hull));
  showList(node.querySelector(".hulls"), judged.slice(0, MAX_HULL_PLOTS), (target) => target.track, (target) => {
    const plot = Object.assign(new Image(), { alt: `Hull of track ${target.track}, measured against predicted` });
    return showImage(plot, `${scene.folder}/hull-${target.track}.svg`, live, STATE_EVERY_MS);
  });
}

async function showEvidence(alert) {
  const dialog = byId("evidence");
  const record = await ask(`${alert.evidence}/frame.json`).then((answer) => answer.json()).catch(() => null);
  const parts = [element("p", "This evidence is no longer on the disk, or cannot be reached.")];
  if (record) {
    const scene = { title: "", folder: alert.evidence, record };
    parts[0] = makeScene(scene, false);
    updateScene(parts[0], scene, false);
    parts.push(Object.assign(element("a", "Raw frame (TIFF)"), { href: `${alert.evidence}/raw.tif`, download: "" }));
  }
  dialog.querySelector("h2").textContent = alert.text;
  dialog.querySelector("div").replaceChildren(...parts);
  if (!dialog.open) dialog.showModal();
}

function updateAlert(node, { alert, level, can_acknowledge }) {
  const when = alert.utc ? `${alert.utc.slice(0, 19).replace("T", " ")} UTC` : alert.file ?? `${alert.time_s} s`;
  node.className = `alert ${alert.active ? level ?? "" : ""}`;
  node.querySelector("strong").textContent = alert.text;
  node.querySelector("small").textContent = `${alert.state} · ${when}`;
  const [evidence, acknowledge] = node.querySelectorAll("button");
  evidence.hidden = !alert.evidence?.startsWith("evidence/");
  evidence.onclick = () => showEvidence(alert);
  acknowledge.hidden = !can_acknowledge;
  acknowledge.onclick = () => ask(`acknowledge/${alert.id}`, { method: "POST", headers: { "X-Thermwatch": "1" } });
}

function showStatus({ text, level }) {
  const status = byId("status");
  if (status.textContent !== text) status.textContent = text;
  status.className = level;
  document.title = level === "good" ? "thermwatch" : `${text} · thermwatch`;
}

function show(state) {
  const { live } = state;
  const makeAlert = () => fromTemplate("alert");
  showStatus(state.status);
  showList(byId("cameras"), state.scenes, (scene) => scene.folder, (scene) => makeScene(scene, live),
    (node, scene) => updateScene(node, scene, live));
  showList(byId("alerts"), state.alerts, (row) => row.alert.id, makeAlert, updateAlert);
  showList(byId("journal"), state.journal, ({ alert }) => [alert.id, alert.state, alert.time_s], makeAlert, updateAlert);
  byId("health").replaceChildren(...state.health.map(({ text, level }) => element("li", text, level === "good" ? "" : level)));
}

async function follow() {
  for (let live = true; live; await pause(STATE_EVERY_MS)) {
    const state = await ask("state.json").then((answer) => answer.json()).catch(() => null);
    // An old picture must never pass for a quiet sea.
    document.body.classList.toggle("offline", !state);
    if (state) show(state);
    else showStatus({ text: "NO CONNECTION: this page is out of date", level: "alarm" });
    live = state?.live ?? true;
  }
}

function setNight(night) {
  document.documentElement.classList.toggle("night", night);
  byId("night").setAttribute("aria-pressed", night);
  localStorage.setItem("night", night);
}

follow();
byId("night").onclick = () => setNight(!document.documentElement.classList.contains("night"));
setNight(localStorage.getItem("night") === "true");
