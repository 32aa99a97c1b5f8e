// One rater's corner of localStorage. Each value has its own key, so that two tabs never
// overwrite each other. What the browser refuses to store is kept in memory.

export class Store {
  #prefix;
  #memory = new Map();

  constructor(prefix) {
    this.#prefix = prefix;
  }

  get(key) {
    try {
      return this.#memory.get(key) ?? JSON.parse(localStorage.getItem(this.#prefix + key));
    } catch {
      return null;
    }
  }

  set(key, value) {
    try {
      localStorage.setItem(this.#prefix + key, JSON.stringify(value));
      this.#memory.delete(key);
    } catch {
      this.#memory.set(key, value);
    }
  }

  remove(key) {
    this.#memory.delete(key);
    try {
      localStorage.removeItem(this.#prefix + key);
    } catch {
      // It was only in memory.
    }
  }

  // Calls `listener(key, value)`. The value is null if the key was removed.
  onChangeInOtherTab(listener) {
    addEventListener("storage", ({ key, newValue }) => {
      if (key?.startsWith(this.#prefix)) listener(key.slice(this.#prefix.length), JSON.parse(newValue));
    });
  }

  survivesReload(key) {
    return !this.#memory.has(key);
  }

  keys(start) {
    let stored = [];
    try {
      stored = Object.keys(localStorage).filter((key) => key.startsWith(this.#prefix));
    } catch {
      // Storage is blocked.
    }
    const all = [...stored.map((key) => key.slice(this.#prefix.length)), ...this.#memory.keys()];
    return all.filter((key) => key.startsWith(start)).sort();
  }
}
