// Builds elements, and brings those on show up to date. Text reaches the page only here, as text nodes.

/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} Attributes */

const handlers = /** @type {const} */ (["onclick", "onsubmit", "onchange"]);

/** @type {(element: Element, content: Content) => void} */
function append(element, content) {
  if (Array.isArray(content)) for (const part of content) append(element, part);
  else if (content || content === 0) element.append(content instanceof Node ? content : String(content));
}

/**
 * @template {HTMLElement | SVGElement} T
 * @param {T} element
 * @param {Attributes} attributes
 * @param {Content[]} content
 */
function fill(element, attributes, content) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined || value === false) continue;
    if (typeof value === "function") Object.assign(element, { [name]: value });
    // The content security policy forbids the style attribute, and allows this.
    else if (name === "style") element.style.cssText = String(value);
    else element.setAttribute(name, value === true ? "" : String(value));
  }
  append(element, content);
  return element;
}

/**
 * An HTML element. Give `data-key` to one that may move among its siblings, and `render` follows it.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Content[]} content
 */
export const h = (tag, attributes = {}, ...content) => fill(document.createElement(tag), attributes, content);

/** @type {(tag: string, attributes: Attributes, ...content: Content[]) => SVGElement} */
export const svg = (tag, attributes, ...content) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, content);

/** An element of index.html. @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {Node} node */
const identity = (node) =>
  `${node.nodeName} ${node instanceof Element ? (node.getAttribute("data-key") ?? "") : ""}`;

/** @param {Node} node */
function isSelected(node) {
  const selection = getSelection();
  return selection !== null && !selection.isCollapsed && selection.containsNode(node, true);
}

/** @type {(shown: HTMLElement, wanted: HTMLElement) => void} */
function copyAttributes(shown, wanted) {
  for (const name of new Set([...shown.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    // What is unfolded is the user's choice.
    if (name === "open" || value === shown.getAttribute(name)) continue;
    if (name === "style") shown.style.cssText = wanted.style.cssText;
    else if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  for (const name of handlers) Object.assign(shown, { [name]: wanted[name] });
}

/** @type {(shown: Node, wanted: Node) => Node} */
function update(shown, wanted) {
  if (shown instanceof Element) {
    copyAttributes(/** @type {HTMLElement} */ (shown), /** @type {HTMLElement} */ (wanted));
    patch(shown, wanted);
  } else if (shown.nodeValue !== wanted.nodeValue && !isSelected(shown)) {
    shown.nodeValue = wanted.nodeValue;
  }
  return shown;
}

/**
 * Makes the children of `shown` like those of `wanted`. It keeps each node that it can, and with it the focus,
 * the scroll position, the selection and typed text.
 * @param {Node} shown
 * @param {Node} wanted
 */
function patch(shown, wanted) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = Map.groupBy(shown.childNodes, identity);
  const children = [...wanted.childNodes].map((child) => {
    const match = spare.get(identity(child))?.shift();
    return match ? update(match, child) : child;
  });
  for (const unused of [...spare.values()].flat()) unused.remove();

  /** @type {Node | null} */
  let next = shown.firstChild;
  for (const child of children) {
    // Moving a node takes the focus and the selection from it, so the others move round such a one.
    const isAhead =
      next &&
      child.parentNode === shown &&
      next.compareDocumentPosition(child) & Node.DOCUMENT_POSITION_FOLLOWING;
    const stays =
      child === next || (isAhead && (child.contains(document.activeElement) || isSelected(child)));
    if (stays) next = child.nextSibling;
    else shown.insertBefore(child, next);
  }
}

/** Brings what an element of index.html holds up to date. @type {(id: string, content: Content) => void} */
export const render = (id, content) => patch(byId(id), h("div", {}, content));
