// A chart of the last minute, as lines or as a stack, with a legend of the newest values or those under the pointer.

import {element, fillRows, freshContext, make, setText} from './dom.js';

/** @typedef {Map<string, number>} Sample */
/**
 * @typedef {object} Style
 * @property {string} title
 * @property {boolean} stacked
 * @property {number} least the lowest that the top of the scale goes
 * @property {(value: number) => string} format
 * @property {(name: string, index: number) => string} colour
 * @property {(name: string) => string} [label] with it, the legend lists only the highest, in order
 */

const MAX_SAMPLES = 120;
const MIN_SAMPLES = 12;
const MAX_RANKED = 4;
const TOP_MARGIN = 14;

/**
 * The next 1, 2 or 5 times a power of ten.
 * @param {number} value
 */
function roundUp(value) {
    const power = 10 ** Math.floor(Math.log10(value));
    return power * ([1, 2, 5].find(step => step * power >= value) ?? 10);
}

/** @param {Iterable<number>} values */
const sum = values => [...values].reduce((a, b) => a + b, 0);

export class Chart {
    /** @type {Sample[]} */
    #samples = [];
    /** Those that are marked in red. @type {WeakSet<Sample>} */
    #alarming = new WeakSet();
    /** From 0 at the left to 1 at the right. @type {number | null} */
    #pointer = null;
    #canvas = document.createElement('canvas');
    #headline = make('span', '');
    #legend = make('tbody', '');
    #style;

    /** @param {Style} style */
    constructor(style) {
        this.#style = style;
        const figure = make(
            'figure',
            'chart',
            make('figcaption', '', make('h2', '', style.title), this.#headline),
            this.#canvas,
            make('table', 'legend', this.#legend),
        );
        figure.setAttribute('aria-label', style.title);
        element('charts').append(figure);
        const point = (/** @type {number | null} */ share) => {
            this.#pointer = share;
            this.#draw();
        };
        this.#canvas.addEventListener('pointermove', event =>
            point(event.offsetX / this.#canvas.clientWidth),
        );
        this.#canvas.addEventListener('pointerleave', () => point(null));
        // Drawing fills the caption, which resizes the page, and an observer may not do that.
        new ResizeObserver(() => requestAnimationFrame(() => this.#draw())).observe(this.#canvas);
    }

    /** @param {[string, number][]} values @param {boolean} [alarming] */
    add(values, alarming = false) {
        const sample = new Map(values);
        this.#samples = [...this.#samples.slice(1 - MAX_SAMPLES), sample];
        if (alarming) {
            this.#alarming.add(sample);
        }
        this.#draw();
    }

    /**
     * The whole of a stack, or the highest line.
     * @param {Sample} sample
     */
    #peak(sample) {
        return this.#style.stacked ? sum(sample.values()) : Math.max(0, ...sample.values());
    }

    #draw() {
        const samples = this.#samples;
        const steps = Math.max(samples.length, MIN_SAMPLES) - 1;
        const back = Math.min(Math.round((1 - (this.#pointer ?? 1)) * steps), samples.length - 1);
        const names = [...new Set(samples.flatMap(sample => [...sample.keys()]))];
        this.#fillLegend(samples[samples.length - 1 - back] ?? new Map(), names);

        const surface = freshContext(this.#canvas);
        if (!surface) {
            return;
        }
        const {context, width, height} = surface;
        const top = roundUp(Math.max(this.#style.least, ...samples.map(sample => this.#peak(sample))));
        const x = (/** @type {number} */ index) => width * (1 - (samples.length - 1 - index) / steps);
        const y = (/** @type {number} */ value) => height - 1 - (value / top) * (height - 1 - TOP_MARGIN);
        context.fillStyle = '#ffffff14';
        [0, 0.5, 1].forEach(share => context.fillRect(0, Math.floor(y(top * share)), width, 1));
        context.fillStyle = '#ff4a40';
        samples.forEach(
            (sample, i) => this.#alarming.has(sample) && context.fillRect(x(i) - 2, TOP_MARGIN, 2, height),
        );
        this.#plot(context, names, x, y);
        context.fillStyle = '#93a1b8';
        context.font = `10px ${getComputedStyle(this.#canvas).fontFamily}`;
        context.fillText(this.#style.format(top), 0, 10);
        if (this.#pointer !== null) {
            context.fillRect(x(samples.length - 1 - back) - 0.5, TOP_MARGIN, 1, height);
        }
    }

    /**
     * @param {CanvasRenderingContext2D} context @param {string[]} names
     * @param {(index: number) => number} x @param {(value: number) => number} y
     */
    #plot(context, names, x, y) {
        let floor = this.#samples.map(() => 0);
        context.lineWidth = 1.5;
        context.lineJoin = 'round';
        names.forEach((name, index) => {
            context.fillStyle = context.strokeStyle = this.#style.colour(name, index);
            context.beginPath();
            if (this.#style.stacked) {
                const ceiling = this.#samples.map((sample, i) => floor[i] + (sample.get(name) ?? 0));
                ceiling.forEach((value, i) => context.lineTo(x(i), y(value)));
                [...floor.entries()].reverse().forEach(([i, value]) => context.lineTo(x(i), y(value)));
                context.globalAlpha = 0.4;
                context.fill();
                context.globalAlpha = 1;
                context.beginPath();
                ceiling.forEach((value, i) => context.lineTo(x(i), y(value)));
                // A band too thin to see must not paint over the edge of the one below.
                context.globalCompositeOperation = 'destination-over';
                floor = ceiling;
            } else {
                const joined = (/** @type {number} */ i) =>
                    this.#samples[i - 1]?.has(name) && this.#samples[i].has(name);
                this.#samples.forEach((sample, i) =>
                    context[joined(i) ? 'lineTo' : 'moveTo'](x(i), y(sample.get(name) ?? 0)),
                );
            }
            context.stroke();
        });
    }

    /** @param {Sample} sample @param {string[]} names */
    #fillLegend(sample, names) {
        const {format, colour, label} = this.#style;
        const listed = label ? [...sample].sort((a, b) => b[1] - a[1]).slice(0, MAX_RANKED) : [...sample];
        setText(this.#headline, sample.size ? format(this.#peak(sample)) : '–');
        fillRows(
            this.#legend,
            listed.map(([name, value]) => ({
                key: name,
                cells: [label?.(name) ?? name, format(value)],
                colour: colour(name, names.indexOf(name)),
            })),
        );
    }
}
