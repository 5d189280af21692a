// Sends the held keys to the driven entity as inputs, and keeps the camera behind a car.

import {hasStatus} from '../api/client.js';
import {VEHICLE} from '../scene/frame.js';
import {rotate} from '../space/vector.js';
import {attempt} from '../ui/toast.js';
/** @import {Deadline} from '../api/client.js' */
/** @import {HeldKeys} from './keyboard.js' */
/** @import {Page} from './page.js' */

const FULL = 32767;
const BUTTON = {jump: 1, run: 2, brake: 4, handbrake: 8};
// An input outlasts its repeat, but not by much, so an entity stops soon after the page is closed.
const REPEAT_MS = 200;
const INPUT_SECONDS = 0.6;
const CHASE_PER_SECOND = 3;

export class Driver {
    /**
     * Those that are waiting, so that even a short tap arrives, and in order.
     * @type {{id: string, body: object, deadline: Deadline}[]}
     */
    #queue = [];
    #page;
    #held;
    /** @type {string | null} */
    #steered = null;
    #facing = 0;

    /** @param {Page} page @param {HeldKeys} held */
    constructor(page, held) {
        this.#page = page;
        this.#held = held;
        page.store.watch(['driven'], () => this.send());
        setInterval(() => {
            if (this.#steered && this.#queue.length === 0 && !page.store.state.paused) {
                this.send();
            }
        }, REPEAT_MS);
        page.stage.animations.push((seconds, frame) => {
            const car = frame.bodies.find(body => body.id === this.#steered && body.flags & VEHICLE);
            if (car) {
                const [x, , z] = rotate(car.rotation, [0, 0, 1]);
                page.stage.camera.swingTowards(Math.atan2(x, z), 1 - Math.exp(-seconds * CHASE_PER_SECOND));
            }
            return false;
        });
    }

    send() {
        const {driven} = this.#page.store.state;
        const input = driven && this.#input(driven);
        if (this.#steered && (this.#steered !== driven || !input)) {
            // One last idle tick, so that a character stays facing the way it went.
            this.#enqueue(this.#steered, {yaw: this.#facing, ticks: 1});
        }
        this.#steered = input ? driven : null;
        if (driven && input) {
            this.#enqueue(driven, {...input, ticks: Math.ceil(this.#page.world.tick_rate * INPUT_SECONDS)});
        }
    }

    /**
     * Null when no key asks for anything.
     * @param {string} id
     */
    #input(id) {
        const {stage} = this.#page;
        const held = this.#held;
        const forward = held.axis(['KeyW', 'ArrowUp'], ['KeyS', 'ArrowDown']);
        const right = held.axis(['KeyD', 'ArrowRight'], ['KeyA', 'ArrowLeft']);
        const space = held.has('Space');
        if ((stage.playback.newest?.byId.get(id)?.flags ?? 0) & VEHICLE) {
            const buttons = (space ? BUTTON.handbrake : 0) | (held.shift ? BUTTON.brake : 0);
            return forward || right || buttons
                ? {forward: forward * FULL, right: right * FULL, buttons}
                : null;
        }
        const walking = forward !== 0 || right !== 0;
        if (walking) {
            this.#facing =
                Math.round(((stage.camera.yaw - Math.atan2(right, forward)) / (2 * Math.PI)) * 65536) &
                0xffff;
        }
        const buttons = (space ? BUTTON.jump : 0) | (held.shift ? BUTTON.run : 0);
        return walking || space ? {forward: walking ? FULL : 0, yaw: this.#facing, buttons} : null;
    }

    /** @param {string} id @param {object} input */
    #enqueue(id, input) {
        if (this.#queue.push({id, body: input, deadline: this.#page.api.deadline()}) === 1) {
            attempt(() => this.#drain());
        } else if (this.#queue.length > 3) {
            this.#queue.splice(1, 1); // on a slow link, the present matters more
        }
    }

    async #drain() {
        const {api, store} = this.#page;
        try {
            for (; this.#queue.length > 0; this.#queue.shift()) {
                await api.change(`v1/entities/${this.#queue[0].id}/input`, this.#queue[0]);
            }
        } catch (error) {
            this.#queue = [];
            this.#steered = null;
            store.set({driven: null});
            if (!hasStatus(error, 404)) {
                throw error;
            }
        }
    }
}
