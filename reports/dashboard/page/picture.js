// Where the errors of an output lie. Each digit of a picture is a block of its elements.
"use strict";

/** The digits from this one on are blocks with an element outside its bound. */
const FIRST_WRONG_DIGIT = 6;

function errorPicture(rows) {
  const cellOf = (digit) => {
    const level = Number(digit);
    return h(level >= FIRST_WRONG_DIGIT ? "td.outside" : `td.level${level}`);
  };
  const label = "The output's errors, with its last dim across and its other dims down";
  return h(
    "figure.error-picture",
    h(
      "table",
      { role: "img", "aria-label": label },
      rows.map((row) => h("tr", [...row].map(cellOf))),
    ),
    h("figcaption.muted", `${label}. Stronger blue is nearer the bound, and red is outside it.`),
  );
}
