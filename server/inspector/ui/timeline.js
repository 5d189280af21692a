// The timeline of a recording: scrubbing, speed, and marks for keyframes and for what went wrong.

import {poll} from '../api/poll.js';
import {formatTime, unixMsAt} from '../control/recording_time.js';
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
    #shownSpeed = 0;
    #marked = '';
    #page;

    /** @param {Page} page */
    constructor(page) {
        const {api, store, transport} = (this.#page = page);
        element('timeline').hidden = false;
        const back = button('back', () => transport.step(-1));
        back.hidden = false;
        this.#startSlider();
        this.#speed.addEventListener('change', () =>
            attempt(() => api.post('v1/replay', {speed: Number(this.#speed.value)})),
        );
        store.watch(
            ['readOnly'],
            ({readOnly}) => (back.disabled = this.#slider.disabled = this.#speed.disabled = readOnly),
        );
        store.watch(['replay'], ({replay}) => replay && this.#show(replay));
        store.watch(['replay', 'tick', 'soughtTick'], ({replay}) => replay && this.#showTick(replay));
        poll(PERIOD_MS, async () => store.set({replay: await api.peek('v1/replay')}));
    }

    /** A key that goes back must cross what is lost, where a drag would only jump to and fro. */
    #startSlider() {
        const {transport} = this.#page;
        let pagesBack = false;
        this.#slider.addEventListener('pointerdown', () => (pagesBack = false));
        this.#slider.addEventListener('keydown', event => {
            pagesBack = event.key === 'PageDown';
            if (event.key.startsWith('Arrow') && !event.altKey) {
                event.preventDefault();
                transport.step(/Left|Down/.test(event.key) ? -1 : 1);
            }
        });
        this.#slider.addEventListener('input', () => transport.seek(this.#slider.valueAsNumber, pagesBack));
    }

    /** @param {Replay} replay */
    #show(replay) {
        this.#slider.min = String(replay.first_tick);
        this.#slider.max = String(replay.last_tick);
        if (replay.speed !== this.#shownSpeed) {
            this.#shownSpeed = replay.speed;
            this.#speed.value = String(replay.speed);
        }
        const [tone, text] = verdict(replay);
        element('verdict').className = `pill ${tone}`;
        setText(element('verdict'), text);
        element('checked').hidden = replay.check.state === 'other_revision';
        element('checked').style.width = percentAlong(replay, replay.check.tick);
        const marks = JSON.stringify([replay.keyframes, replay.problems]);
        if (marks !== this.#marked) {
            this.#marked = marks;
            this.#mark(replay);
        }
    }

    /** @param {Replay} replay */
    #mark(replay) {
        /** @param {string} className @param {number} tick @param {number | null} [end] */
        const markAt = (className, tick, end) => {
            const mark = make('i', className);
            mark.style.left = percentAlong(replay, tick);
            mark.style.right = end ? `calc(100% - ${percentAlong(replay, end)})` : '';
            return mark;
        };
        const every = Math.ceil(replay.keyframes.length / MAX_KEYFRAME_MARKS);
        const lost = replay.problems.filter(({tick, resumes_at: end}) => end !== null && end > tick + 1);
        element('marks').replaceChildren(
            ...lost.map(({tick, resumes_at: end}) => markAt('lost', tick, end)),
            ...replay.keyframes.filter((_, i) => i % every === 0).map(tick => markAt('keyframe', tick)),
            ...replay.problems.map(({type, tick}) => markAt(`problem-mark ${type}`, tick)),
        );
        element('problems').replaceChildren(
            ...replay.problems.map(problem => {
                const {type, tick, resumes_at: end, message} = problem;
                const link = make(
                    'button',
                    '',
                    `${type[0].toUpperCase()}${type.slice(1)} at tick ${formatCount(tick)}`,
                );
                link.addEventListener('click', () =>
                    this.#page.transport.seek(clamp(tick, replay.first_tick, replay.last_tick)),
                );
                const resumption =
                    end && lost.includes(problem) ? `. It goes on at tick ${formatCount(end)}.` : '';
                return make('li', '', link, make('span', '', message + resumption));
            }),
        );
    }

    /** @param {Replay} replay */
    #showTick(replay) {
        const {store, world} = this.#page;
        const tick = store.state.soughtTick ?? store.state.tick;
        const [elapsed, whole] = [tick, replay.last_tick].map(at =>
            formatDuration((at - replay.first_tick) / world.tick_rate),
        );
        const unixMs = unixMsAt(replay, world.tick_rate, tick);
        this.#slider.valueAsNumber = tick;
        element('played').style.width = percentAlong(replay, tick);
        setText(element('elapsed'), `${elapsed} / ${whole}`);
        setText(element('wall-clock'), unixMs === null ? '' : formatTime(unixMs));
    }
}
