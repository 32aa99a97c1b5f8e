// The prompt, its references, the image, and the zoom.

import { address } from "./api.js";
import { byId, make, setText } from "./dom.js";

const RETRIEVED = "Found by search, may be wrong";

const caption = (reference, index) =>
  reference.retrieved ? RETRIEVED : reference.title || `Reference ${index + 1}`;

function dragToPan(pane) {
  pane.addEventListener("pointermove", (event) => {
    if (event.pointerType === "mouse" && event.buttons === 1) pane.scrollBy(-event.movementX, -event.movementY);
  });
  return pane;
}

export class Viewer {
  #pictures;
  #item = null;
  #zoomed = 0;

  constructor(pictures) {
    this.#pictures = pictures;
    byId("stage").addEventListener("click", () => this.zoom());
  }

  get #referencePictures() {
    return this.#item.block.references.filter((reference) => reference.url);
  }

  #showBlock(block) {
    setText(byId("prompt"), block.prompt);
    const cards = block.references.map((reference, index) => {
      const title = make("figcaption", { dir: "auto" }, caption(reference, index));
      const kind = { class: reference.retrieved ? "retrieved" : "" };
      if (!reference.url) return make("figure", kind, title, make("p", { dir: "auto" }, reference.text));
      const picture = Object.assign(this.#pictures.get(reference.url), { alt: title.textContent });
      picture.onclick = () => this.zoom(this.#referencePictures.indexOf(reference));
      return make("figure", kind, picture, title);
    });
    byId("references").replaceChildren(make("h2", {}, "References"), ...cards);
    byId("references").hidden = !cards.length;
    byId("references").scrollTop = byId("prompt").scrollTop = 0;
  }

  show(item, labels) {
    const previous = this.#item?.block;
    this.#item = item;
    const images = (item?.images ?? []).map((url) => {
      const image = Object.assign(this.#pictures.get(url), { alt: "The image to rate" });
      image.dataset.testid = "image";
      return image;
    });
    const panels = [...images, ...(item?.passage ? [make("p", { dir: "auto" }, item.passage)] : [])];
    byId("stage").replaceChildren(
      ...panels.map((panel, i) =>
        make("figure", {}, labels[i] && make("figcaption", {}, labels[i]), make("div", {}, panel)),
      ),
    );
    if (!item) return;
    byId("rating").dataset.panels = panels.length;
    setText(byId("round"), item.block.round);
    const { block, position } = item;
    if (block !== previous) this.#showBlock(block);
    byId("dots").replaceChildren(
      ...block.items.map((one) => make("i", { class: one === item ? "now" : one.rating ? "done" : "" })),
    );
    setText(byId("position"), `${panels.length > 1 ? "Pair" : "Image"} ${position + 1} of ${block.items.length} for this request`);
  }

  // "ready", "loading" or "failed".
  get state() {
    const states = this.#item.images.map((url) => this.#pictures.get(url).dataset.state);
    return states.find((state) => state !== "ready") ?? "ready";
  }

  zoom(index = 0) {
    const references = this.#referencePictures;
    this.#zoomed = (index + references.length) % references.length || 0;
    const reference = references[this.#zoomed];
    if (!reference && !this.#item.images.length) return;
    const panes = this.#item.images.map((url) =>
      dragToPan(make("div", { class: "full" }, make("img", { src: address(url), alt: "The image at full size", draggable: false }))),
    );
    if (reference) panes.push(make("div", { class: "beside" }, make("img", { src: address(reference.url), alt: "Reference" })));
    byId("zoom-panes").replaceChildren(...panes);
    const beside = reference && caption(reference, this.#item.block.references.indexOf(reference));
    setText(byId("zoom-title"), `Full size; drag or scroll to move${beside ? `. Beside it: ${beside}` : ""}`);
    const choices = references.map((_, i) => {
      const button = make("button", { type: "button", "aria-pressed": i === this.#zoomed }, `Reference ${i + 1}`);
      button.onclick = () => this.zoom(i);
      return button;
    });
    byId("zoom-choices").replaceChildren(...(choices.length > 1 ? choices : []));
    if (!byId("zoom").open) byId("zoom").showModal();
  }

  zoomKey(key) {
    const sideways = { ArrowLeft: -1, ArrowRight: 1 }[key];
    const down = { ArrowUp: -120, ArrowDown: 120 }[key];
    if (sideways) this.zoom(this.#zoomed + sideways);
    if (down) byId("zoom-panes").querySelectorAll(".full").forEach((pane) => pane.scrollBy(0, down));
    return Boolean(sideways || down);
  }
}
