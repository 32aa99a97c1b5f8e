// Images are fetched and decoded before they are needed, and forgotten once they are behind.

import { address, pause } from "./api.js";

export class Pictures {
  #elements = new Map();
  #wakers = new WeakMap(); // for each image that failed, what ends its wait for the next try
  #onChange;

  constructor(onChange) {
    this.#onChange = onChange;
  }

  get(url) {
    if (!this.#elements.has(url)) {
      this.#elements.set(url, Object.assign(new Image(), { draggable: false, decoding: "sync" }));
      this.#load(url, this.#elements.get(url));
    }
    return this.#elements.get(url);
  }

  async #load(url, image) {
    image.dataset.state = "loading";
    for (let failures = 0; this.#elements.get(url) === image; failures++) {
      image.src = address(url);
      // `decode` also rejects for a loaded image that is too large to keep decoded.
      await image.decode().catch(() => {});
      image.dataset.state = image.naturalWidth ? "ready" : "failed";
      image.style.setProperty("--ratio", image.naturalWidth / image.naturalHeight || 1);
      this.#onChange();
      if (image.naturalWidth) return;
      await new Promise((wake) => {
        this.#wakers.set(image, wake);
        pause(failures).then(wake);
      });
    }
  }

  retry(url) {
    const image = this.get(url);
    if (image.dataset.state !== "failed") return;
    image.dataset.state = "loading";
    this.#wakers.get(image)();
  }

  keepOnly(urls) {
    for (const url of this.#elements.keys()) if (!urls.includes(url)) this.#elements.delete(url);
    urls.forEach((url) => this.get(url));
  }
}
