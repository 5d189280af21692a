// The timeline of a recording: scrubbing, speed, and marks for keyframes and for what went wrong.

import {hasStatus} from '../api/client.js';
import {poll} from '../api/poll.js';
import {clamp} from '../space/vector.js';
import {button, element, find, make, setText} from './dom.js';
import {formatCount, formatDuration} from './format.js';
import {attempt} from './toast.js';
/** @import {Replay} from '../api/types.js' */
/** @import {Page} from '../control/page.js' */

const PERIOD_MS = 300;
const MAX_KEYFRAME_MARKS = 200;

/** @param {Replay} replay @param {number} tick */
const percentAlong = ({first_tick: first, last_tick: last}, tick) =>
    `${clamp((tick - first) / Math.max(last - first, 1), 0, 1) * 100}%`;

/** @param {Replay} replay */
function verdict({check, problems}) {
    if (check.state === 'other_revision') {
        return ['held', 'Recorded by another simulation revision, so hashes cannot be checked'];
    }
    if (problems.length > 0) {
        return ['bad', problems.some(problem => problem.type === 'divergence') ? 'Diverges' : 'Incomplete'];
    }
    return check.state === 'done'
        ? ['good', 'Every hash matches']
        : ['held', `Checked to tick ${formatCount(check.tick)}`];
}

export class Timeline {
    #slider = find('scrub', HTMLInputElement);
    #speed = find('speed', HTMLSelectElement);
    /** @type {Replay | null} */
    #replay = null;
    /** The newest tick that was asked for, until it is reached. @type {number | null} */
    #wanted = null;
    #marked = '';
    #page;

    /** @param {Page} page */
    constructor(page) {
        const {api, store} = (this.#page = page);
        element('timeline').hidden = false;
        const back = button('back', () =>
            attempt(async () => {
                await api.post('v1/pause');
                this.#seek(Math.max((this.#wanted ?? store.state.tick) - 1, this.#replay?.first_tick ?? 0));
            }),
        );
        back.hidden = false;
        this.#slider.addEventListener('input', () => this.#seek(this.#slider.valueAsNumber));
        this.#speed.addEventListener('change', () =>
            attempt(() => api.post('v1/replay', {speed: Number(this.#speed.value)})),
        );
        store.watch(
            ['readOnly'],
            ({readOnly}) => (back.disabled = this.#slider.disabled = this.#speed.disabled = readOnly),
        );
        store.watch(['tick'], () => this.#showTick());
        poll(PERIOD_MS, async () => this.#show(await api.get('v1/replay')));
    }

    /**
     * One seek is in flight at a time, and only the newest wish is sent after it.
     * @param {number} tick
     */
    #seek(tick) {
        const idle = this.#wanted === null;
        this.#wanted = tick;
        this.#showTick();
        if (idle) {
            attempt(() => this.#catchUp());
        }
    }

    async #catchUp() {
        const {api, store, refresh} = this.#page;
        try {
            for (let sent = null; sent !== this.#wanted; ) {
                sent = this.#wanted;
                /** @type {Replay} */
                const reached = await api.post('v1/replay', {tick: sent});
                store.set({tick: reached.tick});
                refresh();
            }
        } catch (error) {
            // Another tab's seek ends ours with 409.
            if (!hasStatus(error, 409)) {
                throw error;
            }
        } finally {
            this.#wanted = null;
            this.#showTick();
        }
    }

    /** @param {Replay} replay */
    #show(replay) {
        if (!this.#replay) {
            this.#slider.min = String(replay.first_tick);
            this.#slider.max = String(replay.last_tick);
        }
        if (replay.speed !== this.#replay?.speed) {
            this.#speed.value = String(replay.speed);
        }
        this.#replay = replay;
        const [tone, text] = verdict(replay);
        element('verdict').className = `pill ${tone}`;
        setText(element('verdict'), text);
        element('checked').style.width = percentAlong(replay, replay.check.tick);
        const marks = JSON.stringify([replay.keyframes, replay.problems]);
        if (marks !== this.#marked) {
            this.#marked = marks;
            this.#mark(replay);
        }
        this.#showTick();
    }

    /** @param {Replay} replay */
    #mark(replay) {
        /** @param {string} className @param {number} tick */
        const markAt = (className, tick) => {
            const mark = make('i', className);
            mark.style.left = percentAlong(replay, tick);
            return mark;
        };
        const every = Math.ceil(replay.keyframes.length / MAX_KEYFRAME_MARKS);
        element('marks').replaceChildren(
            ...replay.keyframes.filter((_, i) => i % every === 0).map(tick => markAt('keyframe', tick)),
            ...replay.problems.map(({type, tick}) => markAt(`problem-mark ${type}`, tick)),
        );
        element('problems').replaceChildren(
            ...replay.problems.map(({type, tick, message}) => {
                const link = make(
                    'button',
                    '',
                    `${type[0].toUpperCase()}${type.slice(1)} at tick ${formatCount(tick)}`,
                );
                link.addEventListener('click', () =>
                    this.#seek(clamp(tick, replay.first_tick, replay.last_tick)),
                );
                return make('li', '', link, make('span', '', message));
            }),
        );
    }

    #showTick() {
        const replay = this.#replay;
        if (!replay) {
            return;
        }
        const tick = this.#wanted ?? this.#page.store.state.tick;
        const rate = this.#page.world.tick_rate;
        const note = replay.clock.filter(each => each.tick <= tick).at(-1);
        const [elapsed, whole] = [tick, replay.last_tick].map(at =>
            formatDuration((at - replay.first_tick) / rate),
        );
        this.#slider.valueAsNumber = tick;
        element('played').style.width = percentAlong(replay, tick);
        setText(element('elapsed'), `${elapsed} / ${whole}`);
        setText(
            element('wall-clock'),
            note ? new Date(note.unix_ms + ((tick - note.tick) * 1000) / rate).toLocaleString() : '',
        );
    }
}
