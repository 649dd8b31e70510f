// What the reader has chosen. It lives in the address after the #, so every view has a link.
"use strict";

const state = {
  get(name) {
    return new URLSearchParams(location.hash.slice(1)).get(name) ?? "";
  },

  /** The address with these changes. An empty value removes its name. */
  addressWith(changes) {
    const values = new URLSearchParams(location.hash.slice(1));
    for (const [name, value] of Object.entries(changes)) {
      if (value) {
        values.set(name, value);
      } else {
        values.delete(name);
      }
    }
    return `#${values}`;
  },

  /** Records changes that the caller shows itself. */
  set(changes) {
    history.replaceState(null, "", this.addressWith(changes));
  },

  /** Shows the page anew with the changes, as a step that the browser's Back undoes. */
  go(changes) {
    history.pushState(null, "", this.addressWith(changes));
    window.dispatchEvent(new Event("hashchange"));
  },
};

/** Whether one of the texts has one of the words of a search. In a word, * stands for anything. */
function matchesSearch(search, ...texts) {
  const words = search
    .toLowerCase()
    .split(/[\s,]+/)
    .filter(Boolean);
  const hasWord = (text, word) => {
    let position = 0;
    return word.split("*").every((piece) => {
      const found = text.indexOf(piece, position);
      position = found + piece.length;
      return found >= 0;
    });
  };
  return (
    words.length === 0 ||
    words.some((word) => texts.some((text) => hasWord(text.toLowerCase(), word)))
  );
}
