// Bars by lap. Widths are percentages, so the chart fits any screen and its text keeps its size.
import { h } from "./dom.js";
import { compact, count, dollars, span, whole } from "./format.js";
import { here } from "./place.js";

const [top, floor, height] = [18, 92, 112];

/** @param {Api.Lap[]} laps @param {number} chosen */
export function charts(laps, chosen) {
  const tests = laps.some((lap) => lap.gate?.tests);
  /** @param {Api.Lap} lap */
  const failing = ({ gate }) => (!gate || tests && !gate.tests ? undefined : tests ? gate.failing : gate.red);
  const judged = laps.map(failing).filter((n) => n !== undefined);
  const [title, key, format] = /** @type {[string, "cost_usd" | "tokens" | "seconds", (n: number) => string]} */ (
    laps.some((lap) => lap.cost_usd) ? ["Spend", "cost_usd", dollars]
      : laps.some((lap) => lap.tokens) ? ["Tokens", "tokens", compact]
      : ["Agent’s time", "seconds", span]);
  const total = laps.reduce((sum, lap) => sum + lap[key], 0);
  return h("div.charts", {},
    chart(tests ? "Failing tests" : "Failing checks", judged.length ? `${judged[0]} → ${judged.at(-1)}` : "", "bad", failing, whole),
    chart(title, `${format(total)} in ${count(laps.filter((lap) => lap.agent).length, "lap")}`, "accent", (lap) => (lap.agent ? lap[key] : undefined), format));

  /**
   * @param {string} title @param {string} summary @param {string} tone
   * @param {(lap: Api.Lap) => number | undefined} measure @param {(n: number) => string} format
   */
  function chart(title, summary, tone, measure, format) {
    const most = laps.reduce((most, lap) => Math.max(most, measure(lap) ?? 0), 0) || 1;
    const slot = 100 / Math.max(laps.length, 6);
    const every = Math.ceil(laps.length / 10);
    const bars = laps.map((lap, i) => {
      const value = measure(lap);
      const tall = Math.max(((value ?? 0) / most) * (floor - top), 2);
      /** @param {number} across */
      const x = (across) => `${(slot * (i + across)).toFixed(3)}%`;
      const colour = tone === "bad" && lap.gate?.green ? lap.decided?.tone || "good" : tone;
      return h("g", { class: `${colour}${lap.n === chosen ? " chosen" : ""}`, onclick: () => location.assign(here({ lap: lap.n })) },
        h("title", {}, `Lap ${lap.n}: ${value === undefined ? "no figure" : format(value)}`),
        h("rect.slot", { x: x(0), width: `${slot}%`, y: 0, height }),
        value !== undefined && h("rect.bar", { x: x(0.2), width: `${slot * 0.6}%`, y: floor - tall, height: tall, rx: 2 }),
        value !== undefined && (every === 1 || lap.n === chosen) && h("text.value", { x: x(0.5), y: floor - tall - 5 }, format(value)),
        i % every === 0 && h("text", { x: x(0.5), y: height - 4 }, lap.n || every > 1 ? lap.n : "start"));
    });
    return h("figure.card.chart", {},
      h("figcaption", {}, title, h("span", {}, summary)),
      h("svg", { height, role: "img", "aria-label": `${title} by lap: ${summary}` }, h("line", { x2: "100%", y1: floor + 0.5, y2: floor + 0.5 }), bars));
  }
}
