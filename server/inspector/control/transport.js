// Moves the world in time: pauses, resumes, steps and seeks, in the order in which the user asked.

import {hasStatus} from '../api/client.js';
import {sleep} from '../api/poll.js';
import {clamp} from '../space/vector.js';
import {whileBusy} from '../ui/busy.js';
import {attempt} from '../ui/toast.js';
/** @import {Deadline} from '../api/client.js' */
/** @import {Replay} from '../api/types.js' */
/** @import {Page} from './page.js' */

// While the timeline is dragged, each seek waits this long for the picture of the one before.
const PICTURE_WAIT_MS = 150;

/**
 * All that has been asked for since the last request went. It is done in this order.
 * @typedef {object} Wish
 * @property {{tick: number, earlier: boolean} | null} place
 * @property {number} steps back, if negative
 * @property {boolean | null} paused
 * @property {Deadline} deadline
 */

/**
 * A stretch that is lost counts as one step.
 * @param {Replay} replay @param {number} from @param {number} steps
 */
function tickAfterSteps({problems, first_tick: first, last_tick: last}, from, steps) {
    let tick = from;
    for (let left = Math.abs(steps); left > 0; left--) {
        const next = tick + Math.sign(steps);
        const lost = problems.find(problem => problem.tick < next && next < (problem.resumes_at ?? 0));
        tick = (steps < 0 ? lost?.tick : lost?.resumes_at) ?? next;
    }
    return clamp(tick, first, last);
}

export class Transport {
    /** @type {Wish | null} */
    #next = null;
    /** @type {Wish | null} */
    #underWay = null;
    /** @type {(() => void)[]} */
    #waitingForIdle = [];
    #page;
    #controls;

    /** @param {Page} page @param {HTMLElement} controls that are marked while it is busy */
    constructor(page, controls) {
        this.#page = page;
        this.#controls = controls;
    }

    togglePause() {
        this.#wish({
            paused: !(this.#next?.paused ?? this.#underWay?.paused ?? this.#page.store.state.paused),
        });
    }

    /** @param {number} steps */
    step(steps) {
        this.#wish({steps: (this.#next?.steps ?? 0) + steps, paused: true});
    }

    /** @param {number} tick @param {boolean} [earlier] whether a tick that is lost stands for the one before */
    seek(tick, earlier = false) {
        this.#page.store.set({soughtTick: tick});
        this.#wish({place: {tick, earlier}, steps: 0});
    }

    /**
     * Returns whether it stands there, once all that was asked for has been done or has failed.
     * @param {number} tick
     */
    async pauseAt(tick) {
        this.#page.store.set({soughtTick: tick});
        this.#wish({place: {tick, earlier: false}, steps: 0, paused: true});
        await new Promise(resolve => this.#waitingForIdle.push(() => resolve(null)));
        return this.#page.store.state.tick === tick;
    }

    /** @param {Partial<Wish>} changes */
    #wish(changes) {
        // A recording cannot be harmed, and its seeks may rightly take long.
        const deadline = this.#page.world.replay ? {} : this.#page.api.deadline();
        this.#next = {place: null, steps: 0, paused: null, deadline, ...this.#next, ...changes};
        attempt(async () => {
            while (this.#next && !this.#controls.ariaBusy) {
                await whileBusy(this.#controls, () => this.#catchUp());
            }
        });
    }

    async #catchUp() {
        const page = this.#page;
        try {
            while (this.#next) {
                const wish = (this.#underWay = this.#next);
                this.#next = null;
                await this.#fulfil(wish);
                const pictured = page.refresh();
                await (this.#next && Promise.race([pictured, sleep(PICTURE_WAIT_MS)]));
            }
        } finally {
            this.#next = this.#underWay = null;
            page.store.set({soughtTick: null});
            this.#waitingForIdle.splice(0).forEach(wake => wake());
        }
    }

    /** @param {Wish} wish */
    async #fulfil({place, steps, paused, deadline}) {
        const {api, store, world} = this.#page;
        const send = async (/** @type {string} */ path, body = {}) => {
            /** @type {{tick: number, paused: boolean}} */
            const answer = await api.move(api.change(path, {body, deadline}));
            store.set({tick: answer.tick, paused: answer.paused});
        };
        if ((paused || steps !== 0) && !store.state.paused) {
            await send('v1/pause');
        }
        if (place) {
            await this.#seekNow(place);
        }
        if (steps !== 0 && world.replay) {
            /** @type {Replay} */
            const replay = store.state.replay ?? (await api.peek('v1/replay'));
            await this.#seekNow({tick: tickAfterSteps(replay, store.state.tick, steps), earlier: steps < 0});
        } else if (steps !== 0) {
            await send('v1/step', {ticks: steps});
        }
        if (paused === false) {
            await send('v1/resume');
        }
    }

    /** @param {{tick: number, earlier: boolean}} place */
    async #seekNow(place) {
        const {api, store, stage} = this.#page;
        try {
            const replay = await api.seek(place);
            stage.playback.cut();
            store.set({replay, tick: replay.tick, paused: replay.paused});
        } catch (error) {
            // Another tab's seek ends ours.
            if (!hasStatus(error, 409) || !String(error).includes('a later seek')) {
                throw error;
            }
        }
    }
}
