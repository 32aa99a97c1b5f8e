// Answers that have not been submitted. A draft that differs from its item's rating is a change.

const content = ({ answers, notes, comment, flag }) => {
  const written = Object.entries(notes).map(([id, text]) => [id, text.trim()]).filter(([, text]) => text);
  return JSON.stringify([Object.entries(answers).sort(), written.sort(), comment.trim(), flag]);
};

export const saysTheSame = (one, other) => content(one) === content(other);

// A draft's `replaces` is the id of the rating that the rater saw, or empty if they saw none.
export const idOfRating = (item) => item.rating?.id ?? "";

export class Drafts {
  #store;

  constructor(store) {
    this.#store = store;
  }

  stored(item) {
    return this.#store.get(`draft:${item.id}`);
  }

  // Returns the stored draft, or a new one that starts from the item's rating.
  open(item) {
    const { answers = {}, notes = {}, comment = "", flag = "" } = item.rating ?? {};
    return this.stored(item) ?? { answers, notes, comment, flag, seconds: 0, replaces: idOfRating(item) };
  }

  keep(item, draft) {
    this.#store.set(`draft:${item.id}`, draft);
    this.compare(item);
    if (item.rating && !item.isChanged) this.discard(item);
  }

  discard(item) {
    this.#store.remove(`draft:${item.id}`);
    item.isChanged = false;
  }

  // Sets `item.isChanged`, and drops a draft that only repeats the rating that it began from.
  // Any other draft stays, since it may be a change in a tab that knows of a newer rating.
  compare(item) {
    const draft = item.rating && this.stored(item);
    item.isChanged = Boolean(draft) && !saysTheSame(draft, item.rating);
    if (draft && !item.isChanged && draft.replaces === idOfRating(item)) this.discard(item);
  }
}
