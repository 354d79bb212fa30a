// The table of a frame's targets, and their hull plots.

import { element, setText, showList } from "./dom.js";
import * as words from "./words.js";

// Each gives a cell's text, and a second line. A column that is empty for every target is left out.
const COLUMNS = {
  Target: (target) => [`${words.trackName(target)} ${target.class}`, words.aisName(target)],
  Bearing: (target) => [words.bearing(target)],
  Range: (target) => [words.miles(target.range_m), target.range_error_m && `±${Math.round(target.range_error_m)}\u00a0m`],
  Moving: (target) => [words.motion(target)],
  Hull: (target) => [words.hull(target), target.hull_reason && words.spaced(target.hull_reason), words.warmest(target)],
};

function cell([text, ...notes]) {
  return element("td", {}, text, ...notes.filter(Boolean).map((note) => element("small", {}, note)));
}

// `plots` has a track and an address for each. The `alerted` tracks come first.
export function showTargets(section, { targets, fault }, plots, alerted) {
  const rank = (track) => (alerted.includes(track) ? 0 : 1);
  const columns = Object.entries(COLUMNS).filter(([, read]) => targets.some((target) => read(target)[0]));
  const rows = [...targets].sort((one, other) => rank(one.track) - rank(other.track)).map((target) => {
    const className = rank(target.track) === 0 || target.hull === "anomalous" ? "alarm" : "";
    return element("tr", { className }, ...columns.map(([, read]) => cell(read(target))));
  });
  section.querySelector("thead tr").replaceChildren(...columns.map(([title]) => element("th", {}, title)));
  section.querySelector("tbody").replaceChildren(...rows);
  setText(section.querySelector(".note"), fault ? "The detector failed: no target was measured." : rows.length ? "" : "No targets.");

  const ordered = [...plots].sort(([one], [other]) => rank(one) - rank(other) || one - other);
  const makePlot = ([track]) => veiled(element("img", { alt: `Hull of track ${track}, measured against predicted` }));
  showList(section.querySelector(".hulls"), ordered, ([track]) => track, makePlot, (node, [, address]) => {
    node.firstChild.src = address;
  });
}

export const veiled = (picture) => element("div", { className: "veil" }, picture);
