// One piece of evidence. It takes the place of the pictures only, so the header and the alerts stay in view.

import { byId, element, fromTemplate, setText } from "./dom.js";
import { ask, pause } from "./server.js";
import { showTargets, veiled } from "./targets.js";
import { recordTime } from "./words.js";

const AGAIN_MS = 2000;
const panel = byId("evidence");
const content = panel.querySelector(".content");
let opening = 0;

export function hideEvidence() {
  opening += 1;
  panel.hidden = true;
  content.replaceChildren();
}

// `pieces` has the address and the time of all the alert's evidence. While `growing`, more may yet be written.
export async function showEvidence({ text, when, note, evidence, track }, { pieces = [], growing = false }) {
  const mine = ++opening;
  const folder = `evidence/${encodeURIComponent(evidence)}/`;
  panel.hidden = false;
  setText(panel.querySelector("h2"), text);
  showTime(when, note);
  content.replaceChildren(evidence ? "" : "This alert has no evidence.");
  let stored = null;
  while (evidence) {
    const { status, body } = await ask(folder, { withinMs: 15000 });
    if (mine !== opening) return;
    if (body && !stored) {
      showTime(recordTime(body.record), note);
      stored = showFrame(folder, body, track, pieces);
    } else if (!stored) {
      content.replaceChildren(status === 404 ? "This evidence is not on the disk." : "This evidence cannot be reached.");
    }
    if (body?.clip) {
      stored.append(veiled(element("video", { src: `${folder}clip.webm`, controls: true, muted: true, playsInline: true })));
      return;
    }
    if (status && !growing) return;
    await pause(AGAIN_MS);
  }
}

function showTime(when, note) {
  setText(panel.querySelector(".recorded"), [`RECORDED, not live${when ? `: ${when}` : ""}`, note].filter(Boolean).join(" · "));
}

// Gives the place of the pictures.
function showFrame(folder, { record, plots }, track, pieces) {
  const snapshot = element("img", { src: `${folder}snapshot.jpg`, alt: "The frame that raised the alert" });
  const stored = element("div", { className: "stored" }, veiled(snapshot));
  const targets = fromTemplate("targets");
  targets.querySelector(".bar").remove();
  showTargets(targets, record, plots.map((one) => [one, `${folder}hull-${one}.svg`]), [track]);
  const links = [
    element("a", { className: "button", href: `${folder}raw.tif`, download: "" }, "Raw frame (TIFF)"),
    ...(pieces.length > 1 ? pieces : []).map(([href, time]) => element("a", { className: "button", href }, time)),
  ];
  content.replaceChildren(stored, targets, element("div", { className: "links" }, ...links));
  return stored;
}
