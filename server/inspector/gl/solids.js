// The meshes of solids. A vertex is a corner of the core, and the direction in which the radius swells it.

import {AXES, add, cross, dot} from '../space/vector.js';
/** @import {MeshName} from '../scene/models.js' */
/** @import {Vector} from '../space/vector.js' */

/** @typedef {{corner: Vector, outward: Vector}} Vertex */

/**
 * Joins rings of vertices into a closed surface, with every triangle facing outwards.
 * @param {Vertex[][]} rings
 */
function stitch(rings) {
    const vertices = rings.flat();
    const around = rings[0].length;
    const places = vertices.map(({corner, outward}) => add(corner, outward));
    const indices = [];
    for (let at = 0; at < vertices.length - around; at++) {
        const next = at - (at % around) + ((at + 1) % around);
        for (const [a, b, c] of [
            [at, next, next + around],
            [at, next + around, at + around],
        ]) {
            const facing = dot(
                cross(add(places[b], places[a], -1), add(places[c], places[a], -1)),
                places[a],
            );
            if (Math.abs(facing) > 1e-9) {
                indices.push(...(facing > 0 ? [a, b, c] : [a, c, b]));
            }
        }
    }
    return {
        vertices: new Float32Array(vertices.flatMap(({corner, outward}) => [...corner, ...outward])),
        indices: new Uint32Array(indices),
    };
}

/** @param {number} count */
const circle = count =>
    Array.from({length: count}, (_, i) => [Math.cos, Math.sin].map(f => f((2 * Math.PI * i) / count)));

/**
 * Two half spheres, which a capsule's core pulls apart.
 * @param {number} steps from the equator to a pole
 */
function round(steps) {
    return stitch(
        [-1, 1].flatMap(side =>
            Array.from({length: steps + 1}, (_, step) => {
                const latitude = ((side < 0 ? step - steps : step) / steps) * (Math.PI / 2);
                const [level, up] = [Math.cos(latitude), Math.sin(latitude)];
                return circle(steps * 4).map(([x, z]) => ({
                    corner: [0, side, 0],
                    outward: [x * level, up, z * level],
                }));
            }),
        ),
    );
}

/** Its axle is X. */
function wheel() {
    // prettier-ignore
    const profile = [[-1, 0, -1], [-1, 1, -1], [-1, 1, 0], [1, 1, 0], [1, 1, 1], [1, 0, 1]];
    return stitch(
        profile.map(([x, radius, sideways]) =>
            circle(20).map(([y, z]) => ({
                corner: [x, y * radius, z * radius],
                outward: sideways ? [sideways, 0, 0] : [0, y, z],
            })),
        ),
    );
}

/** @param {(corner: Vector) => Vector} reshape */
function box(reshape) {
    // Round the Y axis: each corner's X and Z, with the axis that it faces along.
    // prettier-ignore
    const ring = [[1, 1, 0], [1, 1, 2], [-1, 1, 2], [-1, 1, 0], [-1, -1, 0], [-1, -1, 2], [1, -1, 2], [1, -1, 0]];
    // prettier-ignore
    const profile = [[-1, 0, true], [-1, 1, true], [-1, 1, false], [1, 1, false], [1, 1, true], [1, 0, true]];
    return stitch(
        profile.map(([y, size, lid]) =>
            ring.map(([x, z, axis]) => {
                const corner = [x * Number(size), Number(y), z * Number(size)];
                return {
                    corner: reshape(corner),
                    outward: AXES.map(i => (i === (lid ? 1 : axis) ? corner[i] : 0)),
                };
            }),
        ),
    );
}

/** @returns {Record<MeshName, ReturnType<typeof stitch>>} */
export function buildSolids() {
    const [plainBox, fineRound] = [box(corner => corner), round(7)];
    return {
        box: plainBox,
        cabin: box(([x, y, z]) => (y > 0 ? [x * 0.8, y, z * 0.58 + 0.1] : [x, y, z])),
        wheel: wheel(),
        round: fineRound,
        roundCoarse: round(3),
        roundTiny: round(1),
        sensorBox: plainBox,
        sensorRound: fineRound,
    };
}
