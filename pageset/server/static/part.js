// A part of the page that is read from the server. It never shows what it read for another subject.

const REST = 3;

export class Part {
  #subject;
  #version;
  #drawnFor;
  #turn = 0;
  #notBefore = 0;
  data = null;
  error = null;

  // `draw` gets the data, which is null until it has come, and the error of the last reading.
  // Data with `current: false` is read again.
  constructor(read, draw) {
    Object.assign(this, { read, draw });
  }

  // With no subject the part rests. A new `version` has it read again, less often the longer that takes.
  async update(subject, version, { now = false } = {}) {
    if (JSON.stringify(subject) !== this.#subject) {
      this.#subject = JSON.stringify(subject);
      this.#turn++;
      this.data = this.error = null;
      now = true;
    }
    if (!subject) return;
    // Its links are made from the address.
    const occasion = `${location.hash} ${version}`;
    if (now || occasion !== this.#drawnFor) this.draw(this.data, this.error);
    this.#drawnFor = occasion;
    const isStale = version !== this.#version || this.error || this.data?.current === false;
    if (now || (isStale && performance.now() >= this.#notBefore)) await this.#refresh(subject, version);
  }

  async #refresh(subject, version) {
    const [turn, began] = [++this.#turn, performance.now()];
    this.#notBefore = Infinity;
    const outcome = await this.read(subject).then(
      (data) => ({ data, error: null }),
      // While the server is away what it last said stays. What it now refuses does not.
      (error) => ({ data: error.status < 500 ? null : this.data, error }),
    );
    if (turn !== this.#turn) return;
    const took = outcome.data?.current === false ? 0 : performance.now() - began;
    this.#notBefore = performance.now() + Math.min(REST * took, 10_000);
    this.#version = version;
    Object.assign(this, outcome);
    this.draw(this.data, this.error);
  }
}
