// Makes a part of the page equal to a newer copy by changing only what differs. An element that stays keeps all that the
// reader gave it: typed text, focus, its scroll position, a selection, and a click that is under way.

/** @type {(node: Node) => string} What pairs a node with its newer self among its siblings. */
function keyOf(node) {
  if (!(node instanceof Element)) return node.nodeName;
  return `${node.nodeName} ${node.getAttribute("data-key") ?? `${node.id} ${node.getAttribute("class")} ${node.getAttribute("name")}`}`;
}

/** @type {(shown: Element, fresh: Element) => void} */
function patchAttributes(shown, fresh) {
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    // What is unfolded is the reader's choice.
    if (name === "open" || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
}

/** @type {(shown: Element, fresh: Element) => void} */
function patchChildren(shown, fresh) {
  /** @type {Map<string, ChildNode[]>} */
  const unpaired = new Map();
  for (const child of shown.childNodes) {
    const key = keyOf(child);
    if (!unpaired.get(key)?.push(child)) unpaired.set(key, [child]);
  }
  const children = [...fresh.childNodes].map((child) => {
    const older = unpaired.get(keyOf(child))?.shift();
    if (older) patch(older, child);
    return older ?? child;
  });
  for (const gone of [...unpaired.values()].flat()) gone.remove();

  // An element that is moved forgets its focus and its scroll position, so the text between elements gives way to them.
  let next = shown.firstChild;
  for (const child of children) {
    while (child instanceof Element && child.parentNode === shown && next instanceof Text) {
      const text = next;
      next = text.nextSibling;
      text.remove();
    }
    if (child === next) next = child.nextSibling;
    else shown.insertBefore(child, next);
  }
}

/**
 * An element with `data-own` belongs to a script, and is left as it is.
 * @param {Node} shown
 * @param {Node} fresh It is taken apart.
 * @returns {void}
 */
export function patch(shown, fresh) {
  if (!(shown instanceof Element && fresh instanceof Element)) {
    if (shown.nodeValue !== fresh.nodeValue) shown.nodeValue = fresh.nodeValue;
  } else if (!shown.hasAttribute("data-own") && !shown.isEqualNode(fresh)) {
    patchAttributes(shown, fresh);
    patchChildren(shown, fresh);
  }
}
