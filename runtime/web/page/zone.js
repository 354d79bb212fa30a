// Drawing an ignore zone. The page only writes its lines: nobody can silence an alarm from here.

import { byId, setText, shape } from "./dom.js";
import { mark } from "./marks.js";

const panel = byId("zone");
const [lines, copy] = [panel.querySelector("textarea"), panel.querySelector(".copy")];
let camera = null;
let corners = [];

export function startZone(chosen) {
  endZone();
  camera = chosen;
  camera.node.classList.add("enlarged", "drawing");
  panel.hidden = false;
  draw();
  camera.node.scrollIntoView();
}

// Gives whether the tap was for a zone.
export function addCorner(tapped, { clientX, clientY }) {
  if (tapped !== camera || !camera.picture) return false;
  const { left, top, width, height } = camera.frame.getBoundingClientRect();
  const shares = [(clientX - left) / width, (clientY - top) / height];
  corners.push(camera.picture.size_wh.map((side, axis) => snapped(shares[axis], side)));
  draw();
  return true;
}

// A finger cannot hit the very edge, where a zone for one's own deck must reach.
function snapped(share, side) {
  return share < 0.03 ? 0 : share > 0.97 ? side - 1 : Math.floor(share * side);
}

function endZone() {
  camera?.node.classList.remove("enlarged", "drawing");
  camera?.frame.querySelector(".draft").replaceChildren();
  [camera, corners, panel.hidden] = [null, [], true];
}

function draw() {
  const draft = mark("corners", corners.length ? `M${corners.join("L")}z` : "");
  draft.append(...corners.map((corner) => shape("path", { class: "dot", d: `M${corner}h0` })));
  camera.frame.querySelector(".draft").replaceChildren(draft);
  const polygon = `polygon = [${corners.map(([x, y]) => `[${x}, ${y}]`).join(", ")}]`;
  const only = camera.name ? [`camera = ${JSON.stringify(camera.name)}`] : [];
  copy.disabled = corners.length < 3;
  setText(copy, "Copy");
  lines.value = copy.disabled ? "" : ["[[alerts.ignore]]", ...only, polygon, ""].join("\n");
}

panel.querySelector(".done").onclick = endZone;
panel.querySelector(".undo").onclick = () => {
  corners.pop();
  draw();
};
copy.onclick = () => {
  lines.select();
  // The newer clipboard interface is not there over plain HTTP.
  setText(copy, document.execCommand("copy") ? "Copied" : "Copy the selected lines");
};
