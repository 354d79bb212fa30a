// Looking through a finished run. All that is chosen is in the address, so that it can be kept or sent.

import { showRows } from "./alerts.js";
import { byId, element, setLink, setText } from "./dom.js";
import { hideEvidence, showEvidence } from "./evidence.js";
import { ask } from "./server.js";
import { spaced } from "./words.js";

const FILTERS = ["kind", "camera", "since", "until"];
const panel = byId("review");
const form = panel.querySelector("form");
const [previous, next] = [".previous", ".next"].map((name) => byId("evidence").querySelector(name));
let dated = null;
let asking = 0;

const current = () => new URLSearchParams(location.hash.slice(1));

// The present filters, with these changes.
function address(changes) {
  const filters = Object.fromEntries(FILTERS.map((name) => [name, current().get(name)]));
  const given = Object.entries({ ...filters, ...changes }).filter(([, value]) => value || value === 0);
  return `#${new URLSearchParams(given)}`;
}

const isTime = (name) => dated && (name === "since" || name === "until");

function readFilter(name) {
  const { value } = form.elements[name];
  return value && isTime(name) ? Date.parse(`${value}Z`) / 1000 + (name === "until" ? 59.999 : 0) : value;
}

function writeFilter(name, value) {
  const date = new Date(1000 * value);
  const text = value && isTime(name) && !isNaN(date) ? date.toISOString().slice(0, 16) : value ?? "";
  if (form.elements[name] !== document.activeElement || !isTime(name)) form.elements[name].value = text;
}

function buildForm(found) {
  dated = found.dated;
  const option = (value, text) => element("option", { value }, text);
  form.elements.kind.append(
    option("", "All kinds"),
    ...["alarm", "warning", "caution"].map((level) => option(level, `All ${level}s`)),
    ...Object.entries(found.kinds).map(([kind, count]) => option(kind, `${spaced(kind)} (${count})`)),
  );
  form.elements.camera.append(option("", "All cameras"), ...found.cameras.map((name) => option(name, name)));
  for (const input of form.querySelectorAll("input")) {
    Object.assign(input, dated ? { type: "datetime-local" } : { type: "number", step: "any" });
    input.previousElementSibling.append(dated ? " (UTC)" : " (seconds)");
  }
  form.onchange = () => (location.hash = address(Object.fromEntries(FILTERS.map((name) => [name, readFilter(name)]))));
  form.onsubmit = (event) => event.preventDefault();
  document.onkeydown = ({ key, target, altKey }) => {
    if (!altKey && !target.closest("form, video")) ({ ArrowLeft: previous, ArrowRight: next })[key]?.click();
  };
}

export async function showReview() {
  const mine = ++asking;
  const { status, body: found } = await ask(`alerts.json?${current()}`);
  if (mine !== asking) return;
  panel.hidden = false;
  const count = panel.querySelector(".count");
  if (!found) {
    count.replaceChildren(status ? "This address is wrong. " : "No answer came. ", element("a", { href: "./" }, "Show all alerts"));
    return;
  }
  if (dated === null) buildForm(found);
  for (const name of FILTERS) writeFilter(name, current().get(name));
  const { chosen, page, pages, matching, total } = found;
  const [shown, all] = [matching, total].map((number) => number.toLocaleString("en"));
  setText(count, `${matching < total ? `${shown} of ` : ""}${all} alert${total === 1 ? "" : "s"}, page ${page} of ${pages}`);
  setLink(panel.querySelector(".earlier"), page > 1 && address({ page: page - 1, alert: chosen?.key }));
  setLink(panel.querySelector(".later"), page < pages && address({ page: page + 1, alert: chosen?.key }));
  showRows(byId("found"), found.rows, (row) => address({ alert: row.key, evidence: row.evidence }), (node, row) => {
    node.setAttribute("aria-current", row.key === chosen?.key);
    setText(node.querySelector(".evidence"), row.evidence ? "Evidence" : "Open");
  });
  const stepped = current().has("alert") && !current().has("page");
  const beside = !matchMedia("(max-width: 800px)").matches; // and not below the evidence
  if (beside && stepped) panel.querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
  setLink(previous, found.previous && address({ alert: found.previous }));
  setLink(next, found.next && address({ alert: found.next }));
  if (!chosen) return hideEvidence();
  showEvidence(chosen, { pieces: found.pieces.map(([evidence, time]) => [address({ alert: chosen.key, evidence }), time]) });
  if (!beside && stepped) scrollTo(0, 0);
}
