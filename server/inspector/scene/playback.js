// Turns frames that arrive a few times a second into smooth motion, by playing a little behind the newest.

import {between} from '../space/position.js';
import {add, length, mix, mixRotations, turnBetween} from '../space/vector.js';
/** @import {Body, Frame} from './frame.js' */
/** @import {Vector} from '../space/vector.js' */

// The playhead aims to reach the newest frame this many intervals after it came, which absorbs uneven arrival.
const LAG_INTERVALS = 1.7;
const MAX_FRAMES = 6;
const MAX_INTERVAL_MS = 1000;
// No body is faster, so a longer move was a teleport.
const MAX_SPEED = 1000;

/** @param {Body} from @param {Body} to @param {Vector} step @param {number} share @returns {Body} */
function blend(from, to, step, share) {
    const wheels = to.wheels.map((wheel, i) => {
        const before = from.wheels[i] ?? wheel;
        return {
            ...wheel,
            centre: before.centre.map((value, axis) => mix(value, wheel.centre[axis], share)),
            steering: mix(before.steering, wheel.steering, share),
            rotation: before.rotation + turnBetween(before.rotation, wheel.rotation) * share,
        };
    });
    const place = add(to.place, step, share - 1);
    const rotation = mixRotations(from.rotation, to.rotation, share);
    return {id: to.id, kind: to.kind, flags: to.flags, form: to.form, place, rotation, wheels};
}

export class Playback {
    /** @type {Frame[]} */
    #frames = [];
    #arrival = {atMs: 0, playhead: 0};
    #intervalMs = 50;

    /** @param {number} tickRate */
    constructor(tickRate) {
        this.tickRate = tickRate;
    }

    get newest() {
        return this.#frames.at(-1);
    }

    /** The next frame does not follow from those before it. */
    cut() {
        this.#arrival.atMs = -Infinity;
        this.#frames = this.#frames.slice(-1);
    }

    /**
     * Returns whether there is anything new to draw.
     * @param {Frame} frame @param {boolean} paused @param {number} nowMs
     */
    add(frame, paused, nowMs) {
        const last = this.newest;
        const sinceMs = nowMs - this.#arrival.atMs;
        if (!last || paused || frame.tick < last.tick || sinceMs > MAX_INTERVAL_MS) {
            this.#frames = [frame];
            this.#arrival = {atMs: nowMs, playhead: frame.tick};
        } else if (frame.tick === last.tick) {
            this.#frames.splice(-1, 1, frame);
        } else {
            const playhead = this.#playhead(nowMs);
            this.#intervalMs = mix(this.#intervalMs, sinceMs, 0.2);
            this.#frames = [...this.#frames.slice(1 - MAX_FRAMES), frame];
            this.#arrival = {atMs: nowMs, playhead: Math.max(playhead, this.#frames[0].tick)};
        }
        return frame.looks !== last?.looks;
    }

    /**
     * Whether the picture will change with time alone.
     * @param {number} nowMs
     */
    moving(nowMs) {
        const playhead = this.#playhead(nowMs);
        return this.#frames.some(
            (frame, i) => i > 0 && frame.tick > playhead && frame.looks !== this.#frames[i - 1].looks,
        );
    }

    /**
     * The world as it is to be drawn now.
     * @param {number} nowMs @returns {Frame | undefined}
     */
    at(nowMs) {
        const playhead = this.#playhead(nowMs);
        const next = this.#frames.findIndex(frame => frame.tick >= playhead);
        const [from, to] = [this.#frames[next - 1], this.#frames[next] ?? this.newest];
        if (!from || to.tick === playhead) {
            return to;
        }
        const share = (playhead - from.tick) / (to.tick - from.tick);
        const shift = between(from.anchor, to.anchor);
        const farthest = (MAX_SPEED * (to.tick - from.tick)) / this.tickRate;
        const bodies = to.bodies.map(body => {
            const before = from.byId.get(body.id);
            const step = before && add(add(body.place, shift), before.place, -1);
            return step && length(step) <= farthest ? blend(before, body, step, share) : body;
        });
        return {...to, bodies};
    }

    /** @param {number} nowMs */
    #playhead(nowMs) {
        const share = Math.max(nowMs - this.#arrival.atMs, 0) / (this.#intervalMs * LAG_INTERVALS);
        const newest = this.newest?.tick ?? 0;
        return share >= 1 ? newest : mix(this.#arrival.playhead, newest, share);
    }
}
