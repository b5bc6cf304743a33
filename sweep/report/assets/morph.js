// Changes the page in place, so that the reader's focus, scrolling, zoom and typing survive.

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const parsed = (html) => new DOMParser().parseFromString(html, "text/html");

// The reader or the scripts set these, and the server never does.
const READERS_ATTRIBUTES = new Set(["open", "hidden", "aria-pressed"]);

function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  if ("scripted" in old.dataset) {
    Object.assign(old.dataset, fresh.dataset);
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && !READERS_ATTRIBUTES.has(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  morphChildren(old, fresh);
}

// Children are paired by id, and those without one by their tag and order.
function morphChildren(old, fresh) {
  const keyOf = (node) => `${node.nodeName}#${node.id ?? ""}`;
  const spare = new Map();
  for (const node of [...old.childNodes].reverse()) {
    if (!spare.has(keyOf(node))) spare.set(keyOf(node), []);
    spare.get(keyOf(node)).push(node);
  }
  const children = [...fresh.childNodes].map((node) => {
    const twin = spare.get(keyOf(node))?.pop();
    if (twin) morph(twin, node);
    return twin ?? node;
  });
  for (const node of [...spare.values()].flat()) {
    if (node.querySelectorAll) all(".js-plotly-plot", node).forEach((plot) => Plotly.purge(plot));
    node.remove();
  }
  let next = old.firstChild;
  for (const node of children) {
    if (node === next) next = next.nextSibling;
    else old.insertBefore(node, next);
  }
}

function cardBeingRead() {
  const seen = (card) => {
    const { top, bottom } = card.getBoundingClientRect();
    return Math.min(bottom, innerHeight) - Math.max(top, 0);
  };
  const cards = all(".card:not(.legend)").filter((card) => seen(card) > 0);
  return cards.find((card) => card.matches(":hover")) ?? cards.sort((a, b) => seen(b) - seen(a))[0];
}

// Run a change, and keep the focus, and `anchor` where it is on the screen.
function steadily(change, anchor = cardBeingRead()) {
  const focused = document.activeElement;
  const top = anchor?.getBoundingClientRect().top;
  const atTheTop = scrollY === 0;
  change();
  if (focused !== document.activeElement) focused.focus({ preventScroll: true });
  if (anchor?.offsetParent && !atTheTop) scrollBy(0, anchor.getBoundingClientRect().top - top);
}
