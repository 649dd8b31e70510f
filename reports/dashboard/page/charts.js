// Line charts in the page's colours, drawn by Chart.js.
"use strict";

function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

function chartOptions({ xTitle, xTick, yTick, tooltip, tooltipTitle }) {
  const axis = (ticks) => ({
    grid: { color: colour("line"), drawBorder: false, drawTicks: false },
    ticks: { color: colour("muted"), padding: 7, ...ticks },
  });
  const x = axis({ autoSkipPadding: 28, maxRotation: 0, callback: xTick });
  x.grid.drawOnChartArea = false;
  x.title = { display: Boolean(xTitle), text: xTitle, color: colour("muted"), padding: 0 };
  const isNamed = (label) => Boolean(label);
  return {
    animation: false,
    maintainAspectRatio: false,
    interaction: { mode: "index", intersect: false },
    scales: { x, y: { ...axis({ maxTicksLimit: 6, callback: yTick }), grace: "5%" } },
    plugins: {
      legend: {
        align: "end",
        labels: {
          color: colour("text"),
          usePointStyle: true,
          boxHeight: 7,
          filter: (item) => isNamed(item.text),
        },
      },
      tooltip: {
        filter: (item) => isNamed(item.dataset.label) && item.raw !== null,
        callbacks: {
          label: tooltip,
          title: (items) => items.length > 0 && tooltipTitle(items[0].dataIndex),
        },
      },
    },
  };
}

/** A frame that holds the chart. A dataset without a label stays out of legend and tooltip. */
function lineChart(description, labels, datasets, options) {
  const canvas = h("canvas", { role: "img", "aria-label": description });
  const frame = h("div.chart", canvas);
  // Chart.js measures the frame, so it waits until the caller has put that into the page.
  queueMicrotask(() => {
    Object.values(Chart.instances)
      .filter((old) => !old.canvas.isConnected)
      .forEach((old) => old.destroy());
    if (canvas.isConnected) {
      Chart.defaults.font.family = getComputedStyle(canvas).fontFamily;
      new Chart(canvas, {
        type: "line",
        data: { labels, datasets },
        options: chartOptions(options),
      });
    }
  });
  return frame;
}

function lineStyle(name, width) {
  return {
    borderColor: colour(name),
    backgroundColor: colour(name),
    borderWidth: width,
    pointRadius: 0,
  };
}

/** A small curve for a table's row, too many of which are needed to make each a chart. */
function sparkline(values, marked) {
  const [width, height, margin] = [90, 20, 3];
  const svg = (tag, attributes) => {
    const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
    Object.entries(attributes).forEach(([key, value]) => element.setAttribute(key, value));
    return element;
  };
  const points = [...values.entries()].filter(([, value]) => value !== null);
  const low = Math.min(...points.map(([, value]) => value));
  // At least a third of the time, so that noise stays flat.
  const range = Math.max(...points.map(([, value]) => value - low), low / 3, Number.MIN_VALUE);
  const place = ([index, value]) => ({
    cx: margin + ((width - 2 * margin) * index) / Math.max(values.length - 1, 1),
    cy: height - margin - ((height - 2 * margin) * (value - low)) / range,
  });
  return fill(
    svg("svg", { class: "sparkline", width, height, "aria-hidden": true }),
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
