// Outlines and labels over a picture. They are drawn at the screen's own resolution, whatever the camera's.

import { element, shape } from "./dom.js";
import { bearing, kelvin, miles, shortName, spaced, trackName } from "./words.js";

const LABEL_HEIGHT_PX = 17;
const LETTER_PX = 7.2;
const NARROW_PX = 300;

const polygon = (corners) => `M${corners.join("L")}z`;
const rectangle = ([x, y, w, h]) => `M${x} ${y}h${w}v${h}h${-w}z`;

export function mark(style, d) {
  return shape("g", { class: `mark ${style}` }, shape("path", { class: "halo", d }), shape("path", { class: "line", d }));
}

export function drawMarks(frame, { size_wh: [width], record, outlines, alerted, places, ignored }) {
  const narrow = frame.clientWidth < NARROW_PX;
  const marks = ignored.map((corners) => mark("ignored", polygon(corners)));
  if (record.horizon) marks.push(mark("horizon", `M0 ${record.horizon[0]}L${width} ${record.horizon[1]}`));
  const labels = [];
  for (const target of record.targets) {
    const urgent = alerted.includes(target.track);
    const style = urgent ? "alerted" : target.hull;
    const words = narrow ? [trackName(target)] : [shortName(target), bearing(target), miles(target.range_m)];
    marks.push(mark(style, outlines[target.track].map(polygon).join("")));
    labels[urgent ? "unshift" : "push"]({ style, box: target.box, words, below: false });
  }
  for (const { kind, box, delta_k } of places) {
    const style = delta_k < 0 ? "cold" : "hot";
    marks.push(mark(style, rectangle(box)));
    labels.unshift({ style, box, words: [narrow && delta_k !== null ? "" : spaced(kind), kelvin(delta_k)], below: true });
  }
  for (const [corner] of ignored) labels.push({ style: "ignored", box: [...corner, 0, 0], words: ["ignored"], below: true });
  frame.querySelector(".marks").replaceChildren(...marks);
  frame.querySelector(".labels").replaceChildren(...placed(labels, frame, frame.clientWidth / width));
}

const apart = (one, other) =>
  one.right <= other.left || other.right <= one.left || one.bottom <= other.top || other.bottom <= one.top;

// Each label takes a line beside its box that covers no other label and, if it can, no box. The most urgent come first.
function placed(labels, { clientWidth, clientHeight }, scale) {
  const boxes = labels.map(({ box }) => box.map((side) => side * scale))
    .map(([x, y, w, h]) => ({ left: x, top: y, right: x + w, bottom: y + h }));
  const taken = [];
  return labels.flatMap(({ style, words, below }, index) => {
    const text = words.filter(Boolean).join(" ");
    const length = text.length * LETTER_PX + 6;
    const left = Math.max(0, Math.min(boxes[index].left, clientWidth - length));
    const over = [1, 2].map((line) => boxes[index].top - 2 - line * LABEL_HEIGHT_PX);
    const under = [0, 1].map((line) => boxes[index].bottom + 4 + line * LABEL_HEIGHT_PX);
    const free = (below ? [...under, ...over] : [over[0], ...under, over[1]])
      .map((row) => Math.max(0, Math.min(row, clientHeight - LABEL_HEIGHT_PX)))
      .map((top) => ({ left, top, right: left + length, bottom: top + LABEL_HEIGHT_PX - 1 }))
      .filter((place) => taken.every((other) => apart(place, other)));
    const place = free.find((one) => boxes.every((box) => apart(one, box))) ?? free[0];
    if (!place) return [];
    taken.push(place);
    const label = element("span", { className: `mark ${style}` }, text);
    Object.assign(label.style, { left: `${left}px`, top: `${place.top}px` });
    return [label];
  });
}
