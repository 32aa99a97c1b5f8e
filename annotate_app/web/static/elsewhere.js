// Keeps the page in step with what the same rater does in another tab or on another device.

import { call } from "./api.js";
import { saysTheSame } from "./drafts.js";

export class Elsewhere {
  #page;
  #asking = false;

  constructor(page) {
    this.#page = page;
    page.store.onChangeInOtherTab((key, value) => this.#followTab(key, value));
    addEventListener("focus", () => this.#askServer());
    document.addEventListener("visibilitychange", () => document.hidden || this.#askServer());
  }

  // Takes over ratings that were made elsewhere. `ratings` has them by item id.
  #adopt(ratings) {
    const { work, drafts, item: shown } = this.#page;
    const shownRating = shown?.rating;
    for (const item of work.items) {
      const rating = ratings[item.id];
      if (!rating || rating.id === item.rating?.id) continue;
      work.rate(item, rating);
      drafts.compare(item);
    }
    // A screen that holds the rater's own answers stays as it is.
    if (shown && shown.rating !== shownRating && !shown.isChanged) {
      if (shownRating) this.#page.reopen();
      else work.goToFirstUnrated();
    }
    this.#page.refresh();
  }

  #followTab(key, value) {
    const { work, drafts } = this.#page;
    const [kind, itemId] = key.split(":");
    if (kind === "out" && value) this.#adopt({ [value.item]: value });
    if (kind === "refused" && value?.stored) this.#adopt({ [value.item]: value.stored });
    const item = kind === "draft" && work.find(itemId);
    if (item) drafts.compare(item);
    if (item && item === this.#page.item) this.#page.reopen();
    this.#page.refresh();
  }

  async #askServer() {
    if (this.#asking) return;
    const { work, outbox } = this.#page;
    const unsent = new Set(outbox.waiting.map((judgment) => judgment.item));
    const before = new Map(work.items.map((item) => [item, item.rating]));
    const ratedBefore = work.rated;
    this.#asking = true;
    // Without a reply nothing is at risk, since the server refuses to replace a rating unseen.
    const reply = await call("ratings", { blocks: work.blockIds }).catch(() => null);
    this.#asking = false;
    if (!reply) return;
    const isCountCurrent = !unsent.size && work.rated === ratedBefore;
    for (const [item, rating] of before) {
      if (unsent.has(item.id) || item.rating !== rating) delete reply.ratings[item.id]; // ours is newer
    }
    this.#adopt(reply.ratings);
    if (isCountCurrent) work.rated = reply.rated;
    this.#page.refresh();
  }

  // The server holds another rating of the screen. Ours becomes a change, for the rater to decide on.
  handBack({ id, item: itemId, stored, why, ...draft }) {
    const { work, outbox, drafts } = this.#page;
    if (outbox.waiting.some((judgment) => judgment.item === itemId)) return; // a later one comes back too
    const item = work.find(itemId);
    if (saysTheSame(draft, stored)) outbox.settle(itemId);
    if (!item) return;
    work.rate(item, stored);
    drafts.keep(item, drafts.stored(item) ?? draft);
    if (!item.isChanged) outbox.settle(itemId);
    if (item === this.#page.item) this.#page.reopen();
  }
}
