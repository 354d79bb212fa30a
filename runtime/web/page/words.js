// Numbers as a watchkeeper reads them. What is not known is the empty text.

export const METRES_PER_MILE = 1852;
const known = (value) => value !== undefined && value !== null;
const joined = (...words) => words.filter(Boolean).join(" ");
const degrees = (angle) => `${String(Math.round(angle + 360) % 360).padStart(3, "0")}°`;

export const spaced = (name) => name.replaceAll("_", " ");
export const trackName = (target) => `T${String(target.track).padStart(2, "0")}`;
export const kelvin = (delta) => (known(delta) ? `${delta > 0 ? "+" : "−"}${Math.abs(delta).toFixed(0)}\u00a0K` : "");
export const warmest = (target) => (known(target.max_c) ? `${target.max_c.toFixed(1)}\u00a0°C` : "");
export const miles = (metres) => (known(metres) ? `${(metres / METRES_PER_MILE).toFixed(2)}\u00a0NM` : "");
export const aisName = ({ ais, no_ais }) => (ais ? ais.name || `MMSI ${ais.mmsi}` : no_ais ? "NO AIS" : "");
export const shortName = (target) => joined(trackName(target), target.ais?.name || target.class);

export function bearing(target) {
  if (known(target.bearing_deg)) return degrees(target.bearing_deg);
  return known(target.relative_bearing_deg) ? `${degrees(target.relative_bearing_deg)}\u00a0rel` : "";
}

export function motion({ course_deg, speed_m_s, cpa_m, tcpa_s }) {
  const knots = known(speed_m_s) && `${((speed_m_s * 3600) / METRES_PER_MILE).toFixed(1)}\u00a0kn`;
  return joined(known(course_deg) && degrees(course_deg), knots, known(cpa_m) && tcpa_s > 0 && `CPA ${miles(cpa_m)}`);
}

export const hull = (target) => joined(spaced(target.hull), ...(target.zones ?? []).map((zone) => kelvin(zone.delta_k)));

export function age(seconds) {
  return seconds < 120 ? `${Math.round(seconds)} s` : `${Math.round(seconds / 60)} min`;
}

export const recordTime = ({ utc, file, time_s }) =>
  utc ? `${new Date(utc).toISOString().slice(0, 19).replace("T", " ")} UTC` : file ?? `${time_s.toFixed(1)} s`;
