// Positions as the server keeps them: a BigInt chunk and an offset in it. Only differences become doubles.

import {AXES} from './vector.js';
/** @import {Vector} from './vector.js' */

/** @typedef {{chunk: bigint[], local: Vector}} Position */

export const CHUNK = 32;
export const SLAB = 2048;
export const LATTICE = 2 ** 19;
export const EDGE_METRES = 1n << 62n;
const EDGE_CHUNKS = EDGE_METRES >> 5n;

/** @param {(string | bigint)[]} chunk @param {Vector} [local] @returns {Position} */
export const inChunk = (chunk, local = [0, 0, 0]) => ({chunk: chunk.map(BigInt), local});

/** @param {bigint[]} metres @returns {Position} */
export const atMetres = metres => ({
    chunk: metres.map(m => m >> 5n),
    local: metres.map(m => Number(m & 31n)),
});

/**
 * Rounds down.
 * @param {Position} position
 */
export const wholeMetres = ({chunk, local}) => AXES.map(i => chunk[i] * 32n + BigInt(Math.floor(local[i])));

/**
 * The vector from one position to another.
 * @param {Position} from @param {Position} to
 */
export const between = (from, to) =>
    AXES.map(i => Number(to.chunk[i] - from.chunk[i]) * CHUNK + (to.local[i] - from.local[i]));

/**
 * The offset from the corner of its slab.
 * @param {Position} position
 */
export const withinSlab = ({chunk, local}) => AXES.map(i => Number(chunk[i] & 63n) * CHUNK + local[i]);

/** @param {Position} position @param {Vector} step @returns {Position} */
export function moved(position, step) {
    const sum = AXES.map(i => position.local[i] + step[i]);
    const carry = sum.map(value => Math.floor(value / CHUNK));
    return {
        chunk: AXES.map(i => position.chunk[i] + BigInt(carry[i])),
        local: AXES.map(i => sum[i] - carry[i] * CHUNK),
    };
}

/**
 * Stops a position just short of the world's edge.
 * @param {Position} position @returns {Position}
 */
export function insideWorld(position) {
    const {chunk, local} = structuredClone(position);
    for (const i of AXES) {
        if (chunk[i] >= EDGE_CHUNKS || (chunk[i] === EDGE_CHUNKS - 1n && local[i] > 31.99)) {
            [chunk[i], local[i]] = [EDGE_CHUNKS - 1n, 31.99];
        } else if (chunk[i] < -EDGE_CHUNKS || (chunk[i] === -EDGE_CHUNKS && local[i] < 0.01)) {
            [chunk[i], local[i]] = [-EDGE_CHUNKS, 0.01];
        }
    }
    return {chunk, local};
}

/**
 * Reads a decimal such as -1.5e15, to the nearest lattice point.
 * @param {string} text
 */
function parseLatticeSteps(text) {
    const [, sign, whole = '', fraction = '', exponent = '0'] =
        /^([-+]?)(\d*)(?:\.(\d*))?(?:e([-+]?\d{1,3}))?$/i.exec(text) ?? [];
    if (whole + fraction === '') {
        throw new RangeError(`"${text}" is not a number`);
    }
    const power = Number(exponent) - fraction.length;
    const divisor = 10n ** BigInt(Math.max(-power, 0));
    const steps =
        (((BigInt(whole + fraction) * 10n ** BigInt(Math.max(power, 0))) << 19n) + divisor / 2n) / divisor;
    if (steps >= EDGE_METRES << 19n) {
        throw new RangeError(`${text} is past the edge of the world, at ±2^62 m`);
    }
    return sign === '-' ? -steps : steps;
}

/** @param {string[]} coordinates @returns {Position} */
export function parsePosition(coordinates) {
    const steps = coordinates.map(parseLatticeSteps);
    return {chunk: steps.map(n => n >> 24n), local: steps.map(n => Number(n & 0xffffffn) / LATTICE)};
}

/**
 * Six places are finer than the lattice.
 * @param {Position} position @param {number} [places] from 1
 */
export function formatPosition({chunk, local}, places = 6) {
    const unit = 10n ** BigInt(places);
    return AXES.map(i => {
        const value = chunk[i] * 32n * unit + BigInt(Math.round(local[i] * Number(unit)));
        const size = value < 0n ? -value : value;
        return `${value < 0n ? '-' : ''}${size / unit}.${String(size % unit).padStart(places, '0')}`;
    });
}

/**
 * What an engine of plain global floats would make of a position: the nearest floats, what they miss by,
 * and the widest gap between floats there. This is the page's only use of a global number.
 * @param {Position} position
 */
export function asPlainFloats(position) {
    const global = between(inChunk([0n, 0n, 0n]), position);
    const rounded = global.map(Math.fround);
    const largest = Math.max(1, ...global.map(Math.abs));
    return {
        rounded,
        error: AXES.map(i => global[i] - rounded[i]),
        gap: 2 ** (Math.floor(Math.log2(largest)) - 23),
    };
}
