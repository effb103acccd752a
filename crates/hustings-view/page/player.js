// Where the viewer is in the run, and the passing of time.

import { countBelow } from "./run.js";
/** @import { Run } from "./run.js" */

const SECONDS_FOR_A_DELAY = 0.9;
/** A long run plays faster, so as to end within this. */
const MOST_SECONDS = 120;

export class Player {
  /** How many steps have been taken. */
  count = 0;
  /** The time shown. Several steps may share one, so it does not fix the count. */
  clock = 0;
  playing = false;
  speed = 1;
  /** @type {number | null} */
  chosen = null;
  /** @type {(() => void)[]} */
  views = [];
  frame = 0;

  /** @param {Run} run */
  constructor(run) {
    this.run = run;
  }

  show() {
    for (const view of this.views) view();
  }

  /** Pauses after so many steps. @param {number} count */
  seek(count) {
    const { times, end } = this.run;
    this.count = Math.max(0, Math.min(count, times.length));
    // Halfway to the next step, what this one has sent is seen to leave.
    const next = times[this.count];
    if (this.count === 0) this.clock = 0;
    else this.clock = next === undefined ? end : (times[this.count - 1] + next) / 2;
    this.pause();
  }

  /** Goes to the next or the last step of the chosen node. @param {1 | -1} direction */
  seekChosen(direction) {
    if (this.chosen === null) return this.seek(this.count + direction);
    const steps = this.run.stepsOf[this.chosen];
    const index = direction > 0 ? countBelow(steps, this.count) : countBelow(steps, this.count - 1) - 1;
    if (index in steps) this.seek(steps[index] + 1);
  }

  /** @param {number | null} node */
  choose(node) {
    this.chosen = node;
    this.show();
  }

  pause() {
    cancelAnimationFrame(this.frame);
    this.playing = false;
    this.show();
  }

  toggle() {
    if (this.playing) return this.pause();
    if (this.clock >= this.run.end) this.seek(0);
    this.playing = true;
    this.advance(performance.now());
  }

  /** @param {number} before When the last frame was drawn, in milliseconds. */
  advance(before) {
    const { times, end } = this.run;
    const rate = Math.max(1 / SECONDS_FOR_A_DELAY, end / MOST_SECONDS);
    this.show();
    this.frame = requestAnimationFrame((now) => {
      // A tab that was hidden carries on from where it stood.
      const seconds = Math.max(0, Math.min((now - before) / 1000, 0.25));
      this.clock = Math.min(end, this.clock + seconds * rate * this.speed);
      this.count = Math.max(this.count, countBelow(times, this.clock));
      if (this.clock < end) this.advance(now);
      else this.pause();
    });
  }
}
