// Everything that comes from a run is put in with textContent, so that a class, a camera or a ship's name stays text.

export const byId = (id) => document.getElementById(id);
export const fromTemplate = (id) => byId(id).content.firstElementChild.cloneNode(true);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export function shape(tag, attributes = {}, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// Unchanged text is left alone, or a screen reader would read it out again.
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

// A link with nowhere to go stays in its place, disabled.
export function setLink(node, address) {
  if (address) node.href = address;
  else node.removeAttribute("href");
}

// Nodes are kept from one update to the next, so that a button does not vanish under a finger.
export function showList(parent, items, keyOf, make, update) {
  const keys = items.map((item) => String(keyOf(item)));
  for (const node of [...parent.children]) if (!keys.includes(node.dataset.key)) node.remove();
  const nodes = new Map([...parent.children].map((node) => [node.dataset.key, node]));
  items.forEach((item, index) => {
    const node = nodes.get(keys[index]) ?? make(item);
    node.dataset.key = keys[index];
    update(node, item);
    if (parent.children[index] !== node) parent.insertBefore(node, parent.children[index] ?? null);
  });
}
