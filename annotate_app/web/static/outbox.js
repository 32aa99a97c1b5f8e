// Judgments wait here, in order, until the server confirms each one by its id.

import { call, pause } from "./api.js";

const LIMIT = 8; // unconfirmed judgments, past which the page stops advancing
const REFUSED = [413, 422]; // retrying cannot help

// `crypto.randomUUID` is missing over plain HTTP.
const randomId = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) =>
    byte.toString(16).padStart(2, "0"),
  ).join("");

export class Outbox {
  #store;
  #onChange;
  #sending = false;
  failure = null;

  // `onChange` is told of a `lostItem`, whose block went to another rater, and of a `conflict`: a
  // judgment of a screen that was rated elsewhere, with that rating as its `stored`.
  constructor(store, onChange) {
    this.#store = store;
    this.#onChange = onChange;
  }

  #all(start) {
    return this.#store.keys(start).map((key) => this.#store.get(key)).filter(Boolean);
  }

  get waiting() {
    return this.#all("out:");
  }

  get refused() {
    return this.#all("refused:");
  }

  get isFull() {
    const keys = this.#store.keys("out:");
    return keys.length >= LIMIT || !keys.every((key) => this.#store.survivesReload(key));
  }

  // Returns the judgment's id.
  add(judgment) {
    // Numbered after the last one waiting, since a clock can be set back.
    const turn = Number(this.#store.keys("out:").at(-1)?.split(":")[1] ?? 0) + 1;
    const id = randomId();
    this.#store.set(`out:${String(turn).padStart(9, "0")}:${id}`, { id, ...judgment });
    return id;
  }

  // Forgets an item's conflicts, once the rater has chosen which rating stands.
  settle(itemId) {
    for (const { id, item, stored } of this.refused) {
      if (stored && item === itemId) this.#store.remove(`refused:${id}`);
    }
  }

  async send() {
    if (this.#sending) return;
    this.#sending = true;
    let failures = 0;
    for (let key; (key = this.#store.keys("out:")[0]); ) {
      const judgment = this.#store.get(key);
      let lostItem = null;
      let conflict = null;
      try {
        if (judgment) {
          const reply = await call("judgments", judgment, { keepalive: true });
          if (reply?.saved !== judgment.id) throw new Error("That reply is not the server's.");
          if (!reply.held) lostItem = judgment.item;
        }
      } catch (error) {
        const stored = error.reply?.stored;
        if (!stored && !REFUSED.includes(error.status)) {
          this.failure = error;
          this.#onChange();
          await pause(failures++);
          continue;
        }
        const refusal = { ...judgment, why: error.message, stored };
        this.#store.set(`refused:${judgment.id}`, refusal);
        if (stored) conflict = refusal;
      }
      this.#store.remove(key);
      this.failure = null;
      failures = 0;
      this.#onChange({ lostItem, conflict });
    }
    this.#sending = false;
    if (this.failure) {
      this.failure = null; // another tab sent the rest
      this.#onChange();
    }
  }
}
