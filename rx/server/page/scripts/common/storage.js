// The browser's storage. Where that is switched off or full, values last until the page is left.

class Shelf {
  #area;
  #unstored = new Map();

  constructor(area) {
    this.#area = area;
  }

  get(key) {
    if (this.#unstored.has(key)) return this.#unstored.get(key);
    try {
      return window[this.#area].getItem(`rx.${key}`) ?? "";
    } catch {
      return "";
    }
  }

  set(key, value) {
    try {
      if (value) window[this.#area].setItem(`rx.${key}`, value);
      else window[this.#area].removeItem(`rx.${key}`);
      this.#unstored.delete(key);
    } catch {
      this.#unstored.set(key, value);
    }
  }
}

export const ofBrowser = new Shelf("localStorage");
export const ofTab = new Shelf("sessionStorage");
