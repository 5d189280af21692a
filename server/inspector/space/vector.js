// Vectors, and quaternions as x, y, z, w.

/** @typedef {number[]} Vector */

export const AXES = [0, 1, 2];

/** @param {number} value @param {number} low @param {number} high */
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** @param {number} from @param {number} to @param {number} share */
export const mix = (from, to, share) => from + (to - from) * share;

/**
 * The shortest turn from one angle to another.
 * @param {number} from @param {number} to
 */
export const turnBetween = (from, to) => Math.atan2(Math.sin(to - from), Math.cos(to - from));

/** @param {Vector} a @param {Vector} b @param {number} [times] how much of b */
export const add = (a, b, times = 1) => [a[0] + b[0] * times, a[1] + b[1] * times, a[2] + b[2] * times];

/** @param {Vector} a @param {number} factor */
export const scale = (a, factor) => [a[0] * factor, a[1] * factor, a[2] * factor];

/** @param {Vector} a @param {Vector} b */
export const multiply = (a, b) => [a[0] * b[0], a[1] * b[1], a[2] * b[2]];

/** @param {Vector} a @param {Vector} b */
export const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];

/** @param {Vector} a @param {Vector} b */
export const cross = (a, b) => [
    a[1] * b[2] - a[2] * b[1],
    a[2] * b[0] - a[0] * b[2],
    a[0] * b[1] - a[1] * b[0],
];

/** @param {Vector} a */
export const length = a => Math.sqrt(dot(a, a));

/** @param {Vector} a */
export const normalize = a => scale(a, 1 / length(a));

/** @param {Vector} q @param {Vector} v */
export function rotate(q, v) {
    const twice = scale(cross(q, v), 2);
    return add(add(v, twice, q[3]), cross(q, twice));
}

/** @param {Vector} q */
export const inverse = q => [-q[0], -q[1], -q[2], q[3]];

/**
 * The rotation b, and then a.
 * @param {Vector} a @param {Vector} b
 */
export const compose = (a, b) => [...add(add(cross(a, b), a, b[3]), b, a[3]), a[3] * b[3] - dot(a, b)];

/** @param {number} axis @param {number} angle */
export const about = (axis, angle) => [
    ...AXES.map(i => (i === axis ? Math.sin(angle / 2) : 0)),
    Math.cos(angle / 2),
];

/**
 * Blends two rotations of any one length the short way round.
 * @param {Vector} a @param {Vector} b @param {number} share
 */
export function mixRotations(a, b, share) {
    const keep = dot(a, b) + a[3] * b[3] < 0 ? share - 1 : 1 - share;
    const x = a[0] * keep + b[0] * share;
    const y = a[1] * keep + b[1] * share;
    const z = a[2] * keep + b[2] * share;
    const w = a[3] * keep + b[3] * share;
    const size = Math.sqrt(x * x + y * y + z * z + w * w);
    return [x / size, y / size, z / size, w / size];
}
