// The edges of a client's window, in chunks from the minimum corner of its centre.

import {AXES} from '../space/vector.js';
/** @import {WindowShape} from '../api/types.js' */
/** @import {Vector} from '../space/vector.js' */

/** @typedef {[Vector, Vector]} Edge */

/** @param {Vector} low @param {Vector} high @returns {Edge[]} */
export function boxEdges(low, high) {
    return AXES.flatMap(axis =>
        [0, 1, 2, 3].map(corner => {
            const from = [...low];
            AXES.filter(other => other !== axis).forEach((other, bit) => {
                from[other] = corner & (1 << bit) ? high[other] : low[other];
            });
            return /** @type {Edge} */ ([from, from.map((value, i) => (i === axis ? high[i] : value))]);
        }),
    );
}

/**
 * The surface bends at an edge that one or three of its four cells share, or two diagonally.
 * @param {Vector[]} cells
 */
function creases(cells) {
    /** @type {Map<string, {edge: Edge, sides: number}>} */
    const found = new Map();
    for (const cell of cells) {
        boxEdges(
            cell,
            cell.map(value => value + 1),
        ).forEach((edge, index) => {
            const entry = found.get(String(edge)) ?? {edge, sides: 0};
            entry.sides |= 1 << index % 4;
            found.set(String(edge), entry);
        });
    }
    const smooth = [0b0011, 0b1100, 0b0101, 0b1010, 0b1111];
    return [...found.values()].filter(({sides}) => !smooth.includes(sides)).map(({edge}) => edge);
}

/**
 * Whole columns are drawn as a fence one chunk high.
 * @param {WindowShape} shape @returns {Edge[]}
 */
export function windowOutline({columns, radius, offsets}) {
    /** @param {Vector} offset */
    const inSpace = offset => (columns ? [offset[0], 0, offset[offset.length - 1]] : offset);
    if (!radius) {
        return creases((offsets ?? []).map(inSpace));
    }
    const [x, y, z] = inSpace(radius);
    // From inside a tall box, its top and bottom are out of sight. A belt at the player's level is not.
    const belt =
        y > 0 ? boxEdges([-x, 0, -z], [x + 1, 1, z + 1]).filter(([from, to]) => from[1] === to[1]) : [];
    return [...boxEdges([-x, -y, -z], [x + 1, y + 1, z + 1]), ...belt];
}
