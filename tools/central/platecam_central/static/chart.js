// A stacked bar chart that redraws itself to fit its width.
import { fill, h, svg } from "./dom.js";

const HEIGHT = 190,
  LEFT = 38,
  TOP = 10,
  BOTTOM = 22,
  LABEL_WIDTH = 70;

/** `series` is a list of {name, tone, values}, with one value for each label. */
export function barChart(title, labels, series) {
  const canvas = h("div");
  const key = series.length > 1 && series.map(({ name, tone }) => h(`small.key.${tone}`, name));
  let drawnWidth = 0;
  new ResizeObserver(
    ([
      {
        contentRect: { width },
      },
    ]) => {
      if (width && width !== drawnWidth) requestAnimationFrame(() => fill(canvas, draw(title, width, labels, series)));
      drawnWidth = width;
    },
  ).observe(canvas);
  fill(canvas, draw(title, 480, labels, series));
  return h("section.card.chart", h("div.row", h("h2.grow", title), key), canvas);
}

function draw(title, width, labels, series) {
  const totals = labels.map((_, i) => series.reduce((sum, { values }) => sum + values[i], 0));
  const tick = roundUp(Math.max(1, ...totals) / 4),
    ticks = Math.max(1, Math.ceil(Math.max(...totals) / tick));
  const y = (value) => HEIGHT - BOTTOM - (value / (tick * ticks)) * (HEIGHT - TOP - BOTTOM);
  const slot = (width - LEFT) / labels.length,
    every = Math.ceil(LABEL_WIDTH / slot);
  const grid = Array.from({ length: ticks + 1 }, (_, n) => [
    svg("line", { x1: LEFT, x2: width, y1: y(n * tick), y2: y(n * tick) }),
    svg(
      "text",
      { x: LEFT - 6, y: y(n * tick) + 4, "text-anchor": "end" },
      (n * tick).toLocaleString([], { notation: "compact" }),
    ),
  ]);
  const bars = labels.map((label, i) => {
    const x = LEFT + i * slot;
    let sum = 0;
    const parts = series.map(({ tone, values }) => {
      sum += values[i];
      return svg(`rect.${tone}`, { x: x + 0.12 * slot, width: 0.76 * slot, y: y(sum), height: y(0) - y(values[i]) });
    });
    const tip = `${label}: ${series.map(({ name, values }) => `${name} ${values[i]}`).join(", ")}`;
    const labelled = i % every === 0 && x + slot / 2 + LABEL_WIDTH / 3 < width;
    return [
      parts,
      svg("rect.hover", { x, width: slot, y: TOP, height: y(0) - TOP }, svg("title", tip)),
      labelled && svg("text", { x: x + slot / 2, y: HEIGHT - 5, "text-anchor": "middle" }, label),
    ];
  });
  return svg(
    "svg",
    { viewBox: `0 0 ${width} ${HEIGHT}`, height: HEIGHT, role: "img", "aria-label": title },
    grid,
    bars,
  );
}

/** The next of 1, 2, 5, 10, 20 and so on. */
function roundUp(value) {
  const power = 10 ** Math.max(0, Math.floor(Math.log10(value)));
  return [1, 2, 5, 10].map((step) => step * power).find((round) => round >= value);
}
