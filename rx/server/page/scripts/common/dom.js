// Builds elements. A string always becomes a text node, never markup.

const SVG = "http://www.w3.org/2000/svg";

/** `h("a.link", { href, onclick }, "text", child)`. The attributes may be left out. */
export function h(spec, ...parts) {
  return build((tag) => document.createElement(tag), spec, parts);
}

export function svg(spec, ...parts) {
  return build((tag) => document.createElementNS(SVG, tag), spec, parts);
}

/** Replaces the children. As in `h`, lists are flattened, and null, false and "" are skipped. */
export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child || child === 0) element.append(child);
  }
  return element;
}

export function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") setStyle(element, value);
    else if (value === false || value == null) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? "" : value);
  }
}

/** Calls `draw` only with a value unlike the last, so that a refresh keeps focus and selection. */
export function onChange(draw) {
  let drawn;
  return (value) => {
    const text = JSON.stringify(value ?? null);
    if (text === drawn) return;
    drawn = text;
    draw(value);
  };
}

/** A `<details>` whose content is built when it is first opened. */
export function disclosure(spec, summary, content, { open = false, onToggle } = {}) {
  const element = h(spec, { open }, h("summary", summary));
  const complete = () => {
    if (element.open && element.children.length === 1) element.append(content());
  };
  element.addEventListener("toggle", () => {
    complete();
    onToggle?.(element.open);
  });
  complete();
  return element;
}

/** Text for screen readers alone. */
export function spoken(text) {
  return h("span.spoken", text);
}

function build(create, spec, parts) {
  const [tag, ...classes] = spec.split(".");
  const element = create(tag);
  if (classes.length) element.setAttribute("class", classes.join(" "));
  if (parts[0]?.constructor === Object) setAttributes(element, parts.shift());
  return fill(element, parts);
}

// The policy forbids a style attribute, but not this.
function setStyle(element, properties) {
  for (const [name, value] of Object.entries(properties)) element.style.setProperty(name, value);
}
