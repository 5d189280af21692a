// The colours of kinds, clients, materials and chart series.

/** @import {World} from '../api/types.js' */
/** @import {Vector} from '../space/vector.js' */

// prettier-ignore
const SERIES = ['#4cc2ff', '#ff7a66', '#ffc247', '#5fd99a', '#b08cff', '#ff8ac2', '#3fd8d0', '#c4dc5a', '#7d95ff',
    '#f09a4a'];

/** @type {Map<string, string>} */
const MATERIALS = new Map(
    Object.entries({
        stone: '#8a95a8',
        dirt: '#94704e',
        grass: '#729d58',
        sand: '#dcc78f',
        snow: '#f0f4f8',
        ice: '#a9dcef',
        water: '#4a90c8',
        salt: '#d9d5cc',
        brick: '#b8604a',
        bedrock: '#44474f',
        wood: '#ad8250',
        lava: '#f0642a',
        asphalt: '#4d525b',
        road: '#4d525b',
        mud: '#64503c',
        gravel: '#9a958c',
        rock: '#858a92',
    }),
);

/**
 * Red, green and blue from 0 to 1.
 * @param {string} hex
 */
export const rgb = hex => [1, 3, 5].map(at => parseInt(hex.slice(at, at + 2), 16) / 255);

/** @param {number} index */
export const seriesColour = index => SERIES[index % SERIES.length];

/** @type {Map<string, string>} */
const clientColours = new Map();

/**
 * In order of appearance, so that a few clients never share one, whatever their ids.
 * @param {string} id
 */
export function clientColour(id) {
    const colour = clientColours.get(id) ?? seriesColour(clientColours.size);
    clientColours.set(id, colour);
    return colour;
}

export class Palette {
    /** @type {Map<string, string>} */
    #kinds = new Map();
    /** @type {Map<number, Vector>} */
    #materials = new Map();

    /** @param {World} world */
    constructor(world) {
        world.kinds.forEach(kind => this.kind(kind));
        for (const {id, name} of world.materials) {
            this.#materials.set(id, rgb(MATERIALS.get(name) ?? seriesColour(id)));
        }
    }

    /** @param {string} name */
    kind(name) {
        const colour = this.#kinds.get(name) ?? seriesColour(this.#kinds.size);
        this.#kinds.set(name, colour);
        return colour;
    }

    /** @param {number} id */
    material(id) {
        const colour = this.#materials.get(id) ?? rgb(seriesColour(id));
        this.#materials.set(id, colour);
        return colour;
    }
}
