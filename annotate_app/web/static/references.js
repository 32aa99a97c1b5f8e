// The cards of a block's references.

import { byId, make } from "./dom.js";

const RETRIEVED = "Found by search, may be wrong";

export const caption = (reference, index) =>
  reference.retrieved ? RETRIEVED : reference.title || `Reference ${index + 1}`;

function buildCard(reference, index, pictures, onOpen) {
  const title = caption(reference, index);
  const card = make("figure", { class: reference.url ? "picture" : "passage" });
  card.classList.toggle("retrieved", reference.retrieved);
  // The button gives the keyboard and screen readers what a click on the card does.
  const open = make("button", { type: "button", class: "open", dir: "auto", "aria-label": `Enlarge: ${title}` }, title);
  const figcaption = make("figcaption", {}, open);
  card.onclick = ({ target }) => {
    const isSelectingText = target.matches("p") && !getSelection().isCollapsed;
    if (!isSelectingText) onOpen(index);
  };
  if (!reference.url) {
    card.append(figcaption, make("p", { dir: "auto" }, reference.text));
    return card;
  }
  const retry = make("button", { type: "button" }, "Try again");
  retry.onclick = (event) => {
    event.stopPropagation();
    pictures.retry(reference.url);
  };
  const picture = Object.assign(pictures.get(reference.url), { alt: title });
  card.append(picture, make("div", { class: "failure" }, make("span", {}, "Did not load."), retry), figcaption);
  return card;
}

export function showReferences(references, pictures, onOpen) {
  const cards = references.map((reference, index) => buildCard(reference, index, pictures, onOpen));
  byId("references").replaceChildren(make("h2", {}, "References"), ...cards);
  byId("references").hidden = !cards.length;
  byId("references").scrollTop = 0;
}
