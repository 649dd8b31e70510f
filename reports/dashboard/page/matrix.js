// The matrix of op × dtype × device, with its search and filters.
"use strict";

const STATUS_FILTERS = [
  ["", "Any status", () => true],
  ["failing", "Failing", (cell) => isFailure(cell.status)],
  ["known", "Known findings", (cell) => cell.parts.some((part) => part.status === "known")],
  ["unrun", "Skipped or unsupported", (cell) => cell.isPartial],
  ["close", "Over half the bound", (cell) => cell.ratio > 0.5],
];

/** The extra passes of a night, such as --raw, are shown when they fail or are asked for. */
function chosenColumns(parts) {
  const all = distinct(parts.map((part) => part.column));
  const device = state.get("device");
  if (device === "all" || all.includes(device)) {
    return all.filter((column) => device === "all" || column === device);
  }
  return distinct(
    parts.filter((part) => !part.pass || isFailure(part.status)).map((part) => part.column),
  );
}

/** The rows that the filters leave. Each has a cell, or null, for each of the `slots`. */
function filterMatrix(all) {
  const columns = chosenColumns(all);
  const [dtype, direction] = [state.get("only"), state.get("direction")];
  const parts = all.filter(
    (part) =>
      columns.includes(part.column) &&
      (!dtype || part.dtype === dtype) &&
      (!direction || part.direction === direction),
  );
  const slots = [...groupBy(parts, (part) => part.column)].flatMap(([column, own]) =>
    dtypesOf(own).map((name, index) => ({ column, dtype: name, isFirst: index === 0 })),
  );
  const rows = [...groupBy(parts, (part) => `${part.family}/${part.op}`).values()].map((own) => {
    const cells = slots.map((slot) => {
      const found = own.filter((part) => part.column === slot.column && part.dtype === slot.dtype);
      return found.length > 0 ? cellOf(found) : null;
    });
    return {
      op: own[0].op,
      family: own[0].family,
      cells,
      urgency: Math.max(...cells.filter(Boolean).map(urgencyOf)),
    };
  });
  const [, , hasStatus] =
    STATUS_FILTERS.find(([value]) => value === state.get("status")) ?? STATUS_FILTERS[0];
  const search = state.get("search");
  const kept = rows.filter(
    (row) =>
      matchesSearch(search, row.op, row.family) &&
      row.cells.some((cell) => cell && hasStatus(cell)),
  );
  const byName = (a, b) => a.family.localeCompare(b.family) || a.op.localeCompare(b.op);
  kept.sort(
    (a, b) => (state.get("order") === "family" ? 0 : b.urgency - a.urgency) || byName(a, b),
  );
  return { slots, rows: kept, total: rows.length };
}

/** Arrow keys move to the next cell in their direction. */
function moveInMatrix(event) {
  const steps = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
  const from = event.target.closest("td");
  if (!from || !steps[event.key]) {
    return;
  }
  event.preventDefault();
  const [down, right] = steps[event.key];
  const { rows } = from.closest("tbody");
  let [row, column] = [from.parentElement.sectionRowIndex, from.cellIndex];
  let next;
  do {
    [row, column] = [row + down, column + right];
    next = rows[row]?.cells[column];
  } while (next && !next.querySelector("button"));
  next?.querySelector("button").focus();
  next?.querySelector("button").click();
}

/** Only the chosen cell is a stop for the Tab key. */
function markChosen(frame, button) {
  frame
    .querySelectorAll("[aria-current]")
    .forEach((old) => Object.assign(old, { ariaCurrent: null, tabIndex: -1 }));
  Object.assign(button, { ariaCurrent: "true", tabIndex: 0 });
}

function matrixHead(slots) {
  const columns = [...groupBy(slots, (slot) => slot.column)];
  return h(
    "thead",
    h(
      "tr",
      h("th", { rowspan: 2 }, "op"),
      columns.map(([column, own]) =>
        h("th.first.group", { colspan: own.length, scope: "colgroup" }, column),
      ),
    ),
    h(
      "tr",
      slots.map((slot) => h(slot.isFirst ? "th.first" : "th", { scope: "col" }, slot.dtype)),
    ),
  );
}

/** Fills the frame with the table, and the panel with the chosen cell, or else the worst. */
function drawMatrix(frame, panel, { slots, rows }) {
  const buttons = new Map();
  const choose = (cell) => {
    markChosen(frame, buttons.get(cell));
    fill(panel, cellDetail(cell));
  };
  const makeButton = (cell) => {
    const { op, dtype, column } = cell.parts[0];
    const click = () => {
      state.set({ op, dtype, column });
      choose(cell);
    };
    const caution = cell.status === "pass" && cell.isPartial && "partly run";
    const title = `${op} ${dtype} on ${column}: ${joined(", ", cell.status, caution)}`;
    buttons.set(
      cell,
      h(`button.${cellClasses(cell)}`, { title, tabindex: -1, click }, cellText(cell)),
    );
    return buttons.get(cell);
  };
  const body = rows.map((row) =>
    h(
      "tr",
      h("th", { scope: "row" }, h("span.op", row.op), muted(row.family)),
      row.cells.map((cell, index) =>
        h(slots[index].isFirst ? "td.first" : "td", cell && makeButton(cell)),
      ),
    ),
  );
  fill(frame, h("table", { keydown: moveInMatrix }, matrixHead(slots), h("tbody", body)));

  const cells = [...buttons.keys()];
  const wanted = ["op", "dtype", "column"].map((name) => [name, state.get(name)]);
  const named = cells.find(({ parts }) =>
    wanted.every(([name, value]) => parts[0][name] === value),
  );
  choose(named ?? cells.reduce((a, b) => (urgencyOf(b) > urgencyOf(a) ? b : a)));
  revealInFrame(buttons.get(named));
}

function matrixFilters(parts, redraw) {
  const same = (values) => values.map((value) => [value, value]);
  const hasPasses = parts.some((part) => part.pass);
  const devices = [
    ["", "All devices"],
    ...(hasPasses ? [["all", "All devices and passes"]] : []),
    ...same(distinct(parts.map((part) => part.column))),
  ];
  return [
    searchBox("search", "Search ops and families", redraw),
    stateMenu("status", "Status", STATUS_FILTERS, redraw),
    stateMenu("device", "Device", devices, redraw),
    stateMenu("only", "Dtype", [["", "All dtypes"], ...same(dtypesOf(parts))], redraw),
    stateMenu(
      "direction",
      "Direction",
      [["", "All directions"], ...same(["forward", "backward", "second"])],
      redraw,
    ),
    stateMenu(
      "order",
      "Order",
      [
        ["", "Worst first"],
        ["family", "By family"],
      ],
      redraw,
    ),
  ];
}

function showMatrix(root, view) {
  const parts = view.checks.flatMap(partsOf);
  if (parts.length === 0) {
    fill(root, noData("No run has judged an op.", "assay check"));
    return;
  }
  const [frame, panel, count] = [
    h("div.scroll.matrix"),
    h("aside", { "aria-live": "polite" }),
    muted(),
  ];
  const redraw = () => {
    const matrix = filterMatrix(parts);
    fill(count, `${formatCount(matrix.rows.length)} of ${formatCount(matrix.total)}`);
    if (matrix.rows.length > 0) {
      drawMatrix(frame, panel, matrix);
    } else {
      fill(frame, noData("No op matches the filters."));
      fill(panel);
    }
  };
  fill(
    root,
    h(
      "div.card",
      h("div.filters", matrixFilters(parts, redraw), count),
      h("div.with-panel", frame, panel),
      cellLegend(),
    ),
  );
  redraw();
}
