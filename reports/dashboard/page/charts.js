// Line charts, as SVG. Positions are in percent of the plot, so a chart follows its frame's size.
"use strict";

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([key, value]) => element.setAttribute(key, value));
  return fill(element, children);
}

/** The [index, value] pairs that have a value. */
function pointsOf(values) {
  return [...values.entries()].filter(([, value]) => value !== null);
}

/** The least of 1, 2, 5, 10, 20... times a power of ten that is no smaller than `least`. */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least);
}

/** A few round numbers at equal distances, which span the values. */
function ticksOver(values) {
  const [low, high] = values.length > 0 ? [Math.min(...values), Math.max(...values)] : [0, 1];
  // Labels have three digits, so finer steps would repeat them.
  const step = roundStep(Math.max((high - low) / 4, Math.abs(high) / 100) || 1);
  const first = Math.floor(low / step);
  const count = Math.max(Math.ceil(high / step) - first, 1) + 1;
  return Array.from({ length: count }, (_, index) => (first + index) * step);
}

/** What a series looks like, given its points' places: a line, a band, or marks. */
function seriesShape({ look, values, lows, marks, bridgesGaps }, place) {
  const dots = () =>
    pointsOf(values)
      .map(place)
      .map(([x, y]) => svg("circle", { cx: `${x}%`, cy: `${y}%`, r: marks }));
  const follows = (index) => values[index - 1] !== null || bridgesGaps;
  const outline = lows ? [...pointsOf(values), ...pointsOf(lows).reverse()] : pointsOf(values);
  const d = outline
    .map((point, order) => `${order > 0 && follows(point[0]) ? "L" : "M"}${place(point)}`)
    .join(" ");
  return svg(
    "g",
    { class: `series ${look}` },
    look !== "marked" &&
      svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" }, svg("path", { d })),
    marks > 0 && dots(),
  );
}

/**
 * Each of `series`, from the back to the front, has a `label`, a `look` of the style sheet and
 * `values`, null where there is none. With `lows` it is a band; `marks` is the radius of its dots.
 * `readOut(index)` gives the lines to show for the place under the pointer.
 */
function lineChart(description, series, { xTitle, xTick, yTick, readOut }) {
  const count = Math.max(...series.map(({ values }) => values.length));
  const all = series.flatMap(({ values, lows }) => [...values, ...(lows ?? [])]);
  const ticks = ticksOver(all.filter((value) => value !== null));
  const xOf = (index) => (count > 1 ? (100 * index) / (count - 1) : 50);
  const yOf = (value) => (100 * (ticks.at(-1) - value)) / (ticks.at(-1) - ticks[0]);
  const stride = Math.max(roundStep(count / 4), 1);
  const labelled = [...Array(count).keys()].filter((index) => (index + 1) % stride === 0);
  const cursor = svg("line", { class: "cursor", y2: "100%" });
  const plot = svg(
    "svg",
    { class: "plot", role: "img", "aria-label": description },
    ticks.map((tick) => {
      const y = `${yOf(tick)}%`;
      return [
        svg("line", { x2: "100%", y1: y, y2: y }),
        svg("text", { class: "y", x: -7, y }, yTick(tick)),
      ];
    }),
    labelled.map((index) => svg("text", { x: `${xOf(index)}%`, y: "100%", dy: 16 }, xTick(index))),
    xTitle && svg("text", { class: "y", x: -14, y: "100%", dy: 14 }, xTitle),
    series.map((one) => seriesShape(one, ([index, value]) => [xOf(index), yOf(value)])),
    cursor,
  );
  const note = h("div.read-out");
  const point = ({ clientX }) => {
    const { left, width } = plot.getBoundingClientRect();
    const index = Math.round(Math.min(Math.max((clientX - left) / width, 0), 1) * (count - 1));
    ["x1", "x2"].forEach((end) => cursor.setAttribute(end, `${xOf(index)}%`));
    note.classList.toggle("left", xOf(index) > 50);
    const lines = readOut(index).filter(Boolean);
    fill(
      note,
      lines.map((line) => h("div", line)),
    );
  };
  const keys = series.map(({ label, look }) => h("span", h(`i.series.${look}`), label));
  return h(
    "div.chart",
    { pointermove: point, pointerdown: point },
    h("div.keys", keys.reverse()),
    plot,
    note,
  );
}

/** A small curve for a table's row. */
function sparkline(values, marked) {
  const [width, height, margin] = [90, 20, 3];
  const points = pointsOf(values);
  const low = Math.min(...points.map(([, value]) => value));
  // At least a third of the time, so that noise stays flat.
  const range = Math.max(...points.map(([, value]) => value - low), low / 3, Number.MIN_VALUE);
  const place = ([index, value]) => ({
    cx: margin + ((width - 2 * margin) * index) / Math.max(values.length - 1, 1),
    cy: height - margin - ((height - 2 * margin) * (value - low)) / range,
  });
  return svg(
    "svg",
    { class: "sparkline", width, height, "aria-hidden": true },
    svg("polyline", {
      points: points
        .map(place)
        .map(({ cx, cy }) => `${cx},${cy}`)
        .join(" "),
    }),
    points
      .filter(([index]) => marked[index])
      .map((point) => svg("circle", { r: 2.5, ...place(point) })),
  );
}
