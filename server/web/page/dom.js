// Builds elements. A string always becomes text, never markup.

/** @typedef {Node | string} Child */

/** @param {string} id */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element;
}

/**
 * @param {string} tag
 * @param {string} classes
 * @param {...Child} children
 */
export function html(tag, classes, ...children) {
  const element = document.createElement(tag);
  element.className = classes;
  element.append(...children);
  return element;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...Child} children
 */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/**
 * Replaces an element's content, unless the user has selected some of it to copy.
 * Content that is the same stays too, and with it any tooltip that is open.
 * @param {string} id
 * @param {...Child} children
 */
export function show(id, ...children) {
  const element = byId(id);
  const selection = getSelection();
  if (selection?.type === "Range" && element.contains(selection.getRangeAt(0).commonAncestorContainer)) return;
  const next = /** @type {HTMLElement} */ (element.cloneNode());
  next.append(...children);
  if (!next.isEqualNode(element)) element.replaceChildren(...next.childNodes);
}
