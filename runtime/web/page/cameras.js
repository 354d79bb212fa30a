// Each camera's picture, table and plots, and how old they are.

import { byId, fromTemplate, setText } from "./dom.js";
import { drawMarks } from "./marks.js";
import { showPlan } from "./plan.js";
import { ask, pause } from "./server.js";
import { showTargets } from "./targets.js";
import { age } from "./words.js";
import { addCorner, startZone } from "./zone.js";

const PICTURE_EVERY_MS = 100;
const PICTURE_WITHIN_MS = 15000;
// A picture is old beyond the first, and stays so until one comes within the second: on a slow link it must not flicker.
const OLD_S = 2;
const FRESH_S = 1;

const cameras = [];
let finished = false;

class Camera {
  picture = null;
  takenAt = 0;
  old = false;

  constructor({ title, name }, index) {
    Object.assign(this, { title, name, node: fromTemplate("camera"), facts: fromTemplate("targets") });
    this.frame = this.node.querySelector(".frame");
    this.node.querySelector("strong").textContent = title;
    this.facts.querySelector("h2").textContent = name ? `Targets of ${name}` : "Targets";
    this.facts.querySelector(".draw").onclick = () => startZone(this);
    this.frame.onclick = (event) => addCorner(this, event) || this.node.classList.toggle("enlarged");
    new ResizeObserver(() => this.picture && drawMarks(this.frame, this.picture)).observe(this.frame);
    byId("wall").append(this.node);
    byId("facts").append(this.facts);
    this.follow(`cameras/${index}/picture.json`);
  }

  // The next picture is asked for only when the last has come, so a slow link shows fewer and never lags.
  async follow(address) {
    for (let last = false; !last; await pause(PICTURE_EVERY_MS)) {
      if (document.hidden) continue;
      last = finished;
      const askedAt = performance.now();
      const { body } = await ask(address, { withinMs: PICTURE_WITHIN_MS });
      if (body) this.show(body, askedAt - 1000 * body.age_s);
      else await pause(5 * PICTURE_EVERY_MS);
    }
  }

  show(picture, takenAt) {
    const same = picture.record.frame === this.picture?.record.frame && `${picture.alerted}` === `${this.picture.alerted}`;
    Object.assign(this, { picture, takenAt });
    if (this.ageS < FRESH_S) this.old = false;
    if (same) return;
    const [width, height] = picture.size_wh;
    this.frame.style.setProperty("--aspect", width / height);
    this.frame.querySelector("svg").setAttribute("viewBox", `0 0 ${width} ${height}`);
    this.frame.querySelector(".picture").src = `data:image/jpeg;base64,${picture.jpeg}`;
    drawMarks(this.frame, picture);
    const plots = picture.plots.map(([track, svg]) => [track, `data:image/svg+xml,${encodeURIComponent(svg)}`]);
    showTargets(this.facts, picture.record, plots, picture.alerted);
  }

  get ageS() {
    return (performance.now() - this.takenAt) / 1000;
  }

  showAge() {
    this.old = !finished && (this.old || !this.picture || this.ageS > OLD_S);
    const text = !this.old ? "" : this.picture ? `OLD PICTURE: ${age(this.ageS)}` : "NO PICTURE YET";
    for (const node of [this.node, this.facts]) {
      node.classList.toggle("old", this.old);
      setText(node.querySelector(".age"), text);
    }
  }

  showAlert(alert) {
    for (const level of ["alarm", "warning"]) this.node.classList.toggle(level, alert?.level === level);
    Object.assign(this.node.querySelector(".badge"), { textContent: alert?.text ?? "", className: `badge ${alert?.level ?? ""}` });
  }
}

export function showCameras({ scenes, mode }) {
  finished = mode === "finished";
  byId("wall").classList.toggle("several", scenes.length > 1);
  byId("wall").classList.toggle("many", scenes.length > 2);
  scenes.forEach((scene, index) => (cameras[index] ??= new Camera(scene, index)).showAlert(scene.alert));
}

// Marks what has grown old, and gives the titles of those cameras. It needs no answer from the server.
export function checkAges() {
  for (const camera of cameras) camera.showAge();
  showPlan(cameras);
  return cameras.filter((camera) => camera.old).map((camera) => camera.title);
}
