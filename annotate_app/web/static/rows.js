// The rows of the current item: real radio groups, which one key each can answer.

import { make } from "./dom.js";

function buildRow(row, options) {
  const name = `row-${row.id}`;
  const text = make("div", { id: name, class: "question", dir: "auto" });
  text.append(...(row.label ? [make("b", {}, row.label), " "] : []), row.text);
  const choices = options.map((option) => {
    const spoken = typeof option.value === "string" ? option.meaning : option.label;
    return make(
      "label",
      { class: `choice ${typeof option.value === "string" ? option.value : ""}`,
        title: `${option.meaning || option.label} (key ${option.key})` },
      make("input", { type: "radio", name, value: option.value, "aria-label": spoken }),
      option.label,
      option.key !== option.label && make("small", { "aria-hidden": "true" }, option.key),
    );
  });
  const attributes = { class: "row", role: "radiogroup", "aria-labelledby": name, "data-testid": "row" };
  return make("div", attributes, text, make("div", { class: "choices" }, ...choices));
}

export class Rows {
  #pane;
  #submit;
  #onAnswer;
  #block = null;
  #rows = [];
  #at = 0; // the row that keys go to; one past the last is the submit button

  constructor(pane, submit, onAnswer) {
    this.#pane = pane;
    this.#submit = submit;
    this.#onAnswer = onAnswer;
    const indexOf = (event) => this.#rows.findIndex((row) => row.element.contains(event.target));
    pane.addEventListener("focusin", (event) => indexOf(event) < 0 || this.#mark(indexOf(event)));
    pane.addEventListener("click", (event) => {
      const index = indexOf(event);
      if (index < 0) return;
      const option = this.#rows[index].inputs.indexOf(event.target);
      if (option >= 0) this.#answer(index, option);
      // Left and right arrows click too, with no pointer, and stay on their row.
      if (event.detail === 0 && event.target.matches(":focus-visible")) return;
      if (option >= 0) this.#moveOn(index, false);
      else if (!event.target.closest("label")) this.focus(index);
    });
  }

  show(block, scales, answers) {
    if (block !== this.#block) {
      this.#block = block;
      this.#rows = (block?.rows ?? []).map((row) => {
        const element = buildRow(row, scales[row.scale]);
        return { ...row, element, options: scales[row.scale], inputs: [...element.querySelectorAll("input")] };
      });
      this.#pane.replaceChildren(
        ...this.#rows.flatMap((row, index) =>
          row.group === this.#rows[index - 1]?.group
            ? [row.element]
            : [make("h2", { dir: "auto" }, row.group || "In general"), row.element],
        ),
      );
    }
    for (const row of this.#rows) {
      row.options.forEach((option, i) => (row.inputs[i].checked = option.value === answers[row.id]));
      row.element.classList.remove("missing");
    }
    this.#pane.scrollTop = 0;
    this.#mark(0);
  }

  #mark(index) {
    this.#at = index;
    this.#rows.forEach((row, i) => row.element.classList.toggle("current", i === index));
  }

  #unanswered() {
    return this.#rows.filter((row) => !row.inputs.some((input) => input.checked));
  }

  #answer(index, option) {
    const row = this.#rows[index];
    row.inputs[option].checked = true;
    row.element.classList.remove("missing");
    this.#onAnswer(row.id, row.options[option]);
  }

  #moveOn(index, scroll) {
    const skipped = this.#rows.indexOf(this.#unanswered()[0]);
    this.focus(index === this.#rows.length - 1 && skipped >= 0 ? skipped : index + 1, scroll);
  }

  // Rows do not scroll under a pointer, which would make the next click miss.
  focus(index = this.#at, scroll = true) {
    this.#mark(Math.max(0, Math.min(index, this.#rows.length)));
    const row = this.#rows[this.#at];
    const target = row ? (row.inputs.find((input) => input.checked) ?? row.inputs[0]) : this.#submit;
    target.focus({ preventScroll: true });
    if (row && scroll) row.element.scrollIntoView({ block: "nearest" });
  }

  move(step) {
    this.focus(this.#at + step);
  }

  // Says whether the key is one of the current row's.
  press(key) {
    const option = this.#rows[this.#at]?.options.findIndex((one) => one.key === key) ?? -1;
    if (option < 0) return false;
    this.#answer(this.#at, option);
    this.#moveOn(this.#at, true);
    return true;
  }

  // Marks the rows without an answer, goes to the first, and returns their number.
  pointOutMissing() {
    const missing = this.#unanswered();
    if (missing.length < this.#rows.length) missing.forEach((row) => row.element.classList.add("missing"));
    if (missing.length) this.focus(this.#rows.indexOf(missing[0]));
    return missing.length;
  }
}
