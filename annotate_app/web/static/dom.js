// Text reaches the page only as text nodes, so nothing that a user wrote is ever parsed.

export const byId = (id) => document.getElementById(id);

export function make(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.filter(Boolean));
  return element;
}

// Screen readers announce every change to a live region, even to the same words.
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}
