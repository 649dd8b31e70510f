// The pieces that all sections are made of. A string only ever becomes a text node or the value of
// an attribute, so markup in a name or a message is shown, never run.
"use strict";

/** Replaces the children. They may be nested lists; null, false and "" are left out. */
function fill(parent, ...children) {
  const kept = children.flat(Infinity).filter((child) => child || child === 0);
  const fragment = document.createDocumentFragment();
  kept.forEach((child) => fragment.append(child));
  parent.replaceChildren(fragment);
  return parent;
}

/**
 * Makes an element such as "td.number". The children may follow an object of attributes, in which
 * a function listens to the event of its name.
 */
function h(name, ...children) {
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      element.addEventListener(key, value);
    } else if (value !== false && value !== null && value !== undefined) {
      element.setAttribute(key, value);
    }
  }
  return fill(element, children);
}

/** A link to this page in another state. `at` names the section to scroll to. */
function stateLink(changes, ...children) {
  const click = (event) => {
    if (!event.ctrlKey && !event.metaKey && !event.shiftKey) {
      event.preventDefault();
      state.go(changes);
    }
  };
  return h("a", { href: state.addressWith(changes), click }, children);
}

function statusBadge(status) {
  return h(`span.badge.${status}`, status);
}

function muted(...children) {
  return h("span.muted", children);
}

/** What a section shows when it has no data: why, and the command that gives some. */
function noData(reason, command) {
  return h("p.empty", reason, command && [" Run ", h("code", command), "."]);
}

function card(title, note, ...children) {
  return h("div.card", h("div.heading", h("h3", title), note && muted(note)), children);
}

/** A table that scrolls inside its own frame. A heading is a text or a whole <th>. */
function table(headings, rows) {
  const head = headings.map((heading) => (heading.tagName ? heading : h("th", heading)));
  return h("div.scroll", h("table", h("thead", h("tr", head)), h("tbody", rows)));
}

/** [name, value] pairs, without those that have no value. */
function facts(pairs) {
  const given = pairs.filter(([, value]) => value);
  return h(
    "dl.facts",
    given.map(([name, value]) => [h("dt", name), h("dd", value)]),
  );
}

/** A <details> whose body is made when it is first opened. */
function disclosure(summary, makeBody, isOpen = false) {
  const details = h("details", { open: isOpen }, h("summary", summary));
  const addBody = () => details.append(h("div.body", makeBody()));
  if (isOpen) {
    addBody();
  } else {
    details.addEventListener("toggle", addBody, { once: true });
  }
  return details;
}

/** The first `count` items as elements, and a button that adds the others. */
function firstOf(items, count, makeElement) {
  const rest = items.slice(count);
  const click = (event) =>
    event.target.replaceWith(...fill(h("div"), rest.map(makeElement)).children);
  const more =
    rest.length > 0 && h("button.more", { click }, `Show ${formatCount(rest.length)} more`);
  return [items.slice(0, count).map(makeElement), more];
}

/** A menu of [value, text] options. */
function menu(label, options, chosen, onChoice) {
  const change = (event) => onChoice(event.target.value);
  return h(
    "select",
    { "aria-label": label, title: label, change },
    options.map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
  );
}

/** A menu whose choice is the state's `name`. */
function stateMenu(name, label, options, onChange, chosen = state.get(name)) {
  return menu(label, options, chosen, (value) => {
    state.set({ [name]: value });
    onChange();
  });
}

function searchBox(name, label, onChange) {
  const input = (event) => {
    state.set({ [name]: event.target.value });
    onChange();
  };
  return h("input", {
    type: "search",
    "aria-label": label,
    placeholder: label,
    value: state.get(name),
    input,
  });
}

/** Text to paste elsewhere, under a title with a button that copies it. */
function codeBlock(title, text, ...actions) {
  const code = h("pre", { tabindex: 0 }, text);
  const click = async ({ target }) => {
    try {
      await navigator.clipboard.writeText(text);
      target.textContent = "Copied";
    } catch {
      // Browsers keep the clipboard from pages that come over plain HTTP.
      getSelection().selectAllChildren(code);
      target.textContent = "Selected: press Ctrl+C";
    }
    setTimeout(() => (target.textContent = "Copy"), 2000);
  };
  const copy = h("button", { click, "aria-label": `Copy: ${title}` }, "Copy");
  return h("div.code", h("div.heading", h("h4", title), actions, copy), code);
}

/** Scrolls only the element's own frame, so that the page stays where it is. */
function revealInFrame(element) {
  const frame = element?.closest(".scroll");
  if (frame) {
    const offset = element.getBoundingClientRect().top - frame.getBoundingClientRect().top;
    frame.scrollTop += offset - frame.clientHeight / 2;
  }
}
