// Keeps the end of the page in view as it grows, unless the reader has scrolled away from it.

const NEAR = 80;

export class Tail {
  #isHeld = false;
  #applies;
  #onChange;
  #lastTop = 0;

  /** It watches `content`, while `applies()`. `onChange` hears of it holding or letting go. */
  constructor(content, applies, onChange, signal) {
    this.#applies = applies;
    this.#onChange = onChange;
    const observer = new ResizeObserver(() => this.isHeld && this.#scroll());
    observer.observe(content);
    signal.addEventListener("abort", () => observer.disconnect());
    addEventListener("scroll", () => this.#look(), { signal, passive: true });
    // What the reader unfolds should stay where it is.
    content.addEventListener("click", (event) => {
      if (!event.target.closest("summary, .more")) return;
      this.release();
      setTimeout(() => this.#look(), 100);
    });
  }

  get isHeld() {
    return this.#isHeld && this.#applies();
  }

  hold() {
    this.#scroll();
    this.#set(true);
  }

  release() {
    this.#set(false);
  }

  #scroll() {
    scrollTo(0, document.documentElement.scrollHeight);
    this.#lastTop = scrollY;
  }

  // Growth alone also leaves the end behind, so only a move upwards lets go.
  #look() {
    if (!this.#applies()) return;
    if (document.documentElement.scrollHeight - scrollY - innerHeight < NEAR) this.#set(true);
    else if (scrollY < this.#lastTop) this.#set(false);
    this.#lastTop = scrollY;
  }

  #set(isHeld) {
    this.#isHeld = isHeld;
    this.#onChange();
  }
}
