// Own ship and the targets, from above: north up, or head up while there is no heading.

import { byId, setText, shape } from "./dom.js";
import { METRES_PER_MILE, trackName } from "./words.js";

const RADIUS = 100;
const SCALES_NM = [0.05, 0.1, 0.25, 0.5, 1, 2, 4, 8, 16, 32];
const VECTOR_S = 60; // a target's line shows where it will be after this long

function at(angleDeg, distance, [x, y] = [0, 0]) {
  const angle = (angleDeg * Math.PI) / 180;
  return [x + distance * Math.sin(angle), y - distance * Math.cos(angle)];
}

const label = ([x, y], text) => shape("text", { x, y: y + 3 }, text);

function wedge({ direction_deg, width_deg }) {
  const [left, right] = [-1, 1].map((side) => at(direction_deg + (side * width_deg) / 2, RADIUS));
  return shape("path", { class: "outlook", d: `M0 0L${left}A${RADIUS} ${RADIUS} 0 0 1 ${right}z` });
}

function plot({ target, angle, urgent, old }, perMetre, northUp) {
  const group = shape("g", { class: `target ${urgent ? "alarm" : ""} ${old ? "old" : ""}` });
  if (target.range_m === undefined) {
    group.append(shape("path", { class: "bearing", d: `M0 0L${at(angle, RADIUS)}` }), label(at(angle, RADIUS - 10), trackName(target)));
    return group;
  }
  const [x, y] = at(angle, target.range_m * perMetre);
  if (northUp && target.course_deg !== undefined && target.speed_m_s) {
    const ahead = at(target.course_deg, Math.min(target.speed_m_s * VECTOR_S * perMetre, RADIUS), [x, y]);
    group.append(shape("path", { d: `M${x} ${y}L${ahead}` }));
  }
  const spot = urgent ? shape("rect", { x: x - 4, y: y - 4, width: 8, height: 8 }) : shape("circle", { cx: x, cy: y, r: 3 });
  group.append(spot, label([x + (x < 0 ? -15 : 15), y], trackName(target)));
  return group;
}

export function showPlan(cameras) {
  const placed = cameras.filter(({ picture }) => picture?.outlook);
  byId("plan").hidden = !placed.length;
  if (!placed.length) return;
  const northUp = placed.some(({ picture }) => picture.outlook.true);
  const shown = placed.filter(({ picture }) => picture.outlook.true === northUp);
  const contacts = shown.flatMap(({ picture, old }) => picture.record.targets.map((target) => {
    const angle = northUp ? target.bearing_deg : target.relative_bearing_deg;
    return { target, angle, old, urgent: picture.alerted.includes(target.track) };
  })).filter(({ angle }) => angle !== undefined);
  const farthestNm = Math.max(0, ...contacts.map(({ target }) => target.range_m ?? 0)) / METRES_PER_MILE;
  const scaleNm = SCALES_NM.find((scale) => scale > 1.1 * farthestNm) ?? Math.ceil(farthestNm);
  const heading = shown.map(({ picture }) => picture.outlook.heading_deg).find((angle) => angle !== null);
  const own = heading === undefined
    ? shape("circle", { class: "own", r: 3 })
    : shape("path", { class: "own", d: "M0 -8L3.5 -2V6H-3.5V-2z", transform: `rotate(${heading})` });

  const rings = farthestNm ? `, outer ring ${scaleNm} NM` : ", no ranges";
  setText(byId("plan").querySelector("h2"), `Plan: ${northUp ? "north" : "head"} up${rings}`);
  byId("plan").querySelector("svg").replaceChildren(
    ...shown.map(({ picture }) => wedge(picture.outlook)),
    ...[RADIUS / 2, RADIUS].map((r) => shape("circle", { class: "ring", r })),
    ...(northUp ? [..."NESW"] : ["bow"]).map((text, index) => label(at(90 * index, RADIUS + 7), text)),
    ...contacts.map((contact) => plot(contact, RADIUS / (scaleNm * METRES_PER_MILE), northUp)),
    own,
  );
}
