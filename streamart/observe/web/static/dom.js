// Builds the page from nodes. Strings only ever become text nodes, never markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

// Leaves alone what has not changed, so that selected text and focus outlast a refresh.
export function fill(parent, ...children) {
  const fresh = [...element("div", "", ...children).childNodes];
  if (fresh.length !== parent.childNodes.length) return parent.replaceChildren(...fresh);
  fresh.forEach((node, at) => node.isEqualNode(parent.childNodes[at]) || parent.childNodes[at].replaceWith(node));
}

// One child for each category, in order. A category keeps its node for as long as it is shown.
export function fillByCategory(parent, categories, create, update) {
  const nodes = new Map([...parent.children].map((node) => [Number(node.dataset.id), node]));
  const focused = document.activeElement;
  for (const [id, node] of nodes) if (!categories.some((category) => category.id === id)) node.remove();
  categories.forEach((category, at) => {
    const node = nodes.get(category.id) ?? create(category);
    node.dataset.id = category.id;
    if (parent.children[at] !== node) parent.insertBefore(node, parent.children[at] ?? null);
    update(node, category);
  });
  if (parent.contains(focused) && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

export function facts(list, pairs) {
  fill(list, ...pairs.map(([term, ...value]) => element("div", "", element("dt", "", term), element("dd", "", ...value))));
}

export function link(id, className = "", ...children) {
  return Object.assign(element("a", className, ...children), { href: `#${id}` });
}

export function pattern(text) {
  return text.split(/(<\*>)/).filter(Boolean).map((part) => (part === "<*>" ? element("var", "", part) : part));
}

export function badges(category) {
  const states = [
    category.pinned && "pinned",
    category.muted && "muted",
    category.merged_into !== null && `merged into #${category.merged_into}`,
  ];
  return states.filter(Boolean).map((state) => element("span", "badge", state));
}
