// One tick's bodies, decoded from a view, with positions measured from the chunk at its centre.

import {LATTICE, between, inChunk} from '../space/position.js';
import {AXES, length} from '../space/vector.js';
/** @import {Shape, View, Wheel} from '../api/types.js' */
/** @import {Position} from '../space/position.js' */
/** @import {Vector} from '../space/vector.js' */

export const ASLEEP = 1;
export const STATIC = 2;
export const SENSOR = 8;
export const CHARACTER = 16;
export const VEHICLE = 32;

/**
 * @typedef {object} Form A shape, in the terms that drawing and picking need.
 * @property {boolean} box otherwise a capsule, which a sphere is too
 * @property {Vector} half the half extents of its bounds
 * @property {number} reach from its centre to its farthest point
 *
 * @typedef {object} Body
 * @property {string} id
 * @property {string} kind
 * @property {number} flags
 * @property {Form} form
 * @property {Vector} place from the frame's anchor
 * @property {Vector} rotation
 * @property {Wheel[]} wheels
 *
 * @typedef {object} Frame
 * @property {number} tick
 * @property {Position} anchor
 * @property {Body[]} bodies nearest first
 * @property {Map<string, Body>} byId
 * @property {Position[]} chunks the occupied ones
 * @property {boolean} more whether the limit left some bodies out
 * @property {string} looks equal for two frames that would be drawn alike
 */

/** @param {number} radius @param {number} halfHeight @returns {Form} */
function roundForm(radius, halfHeight) {
    const reach = radius + halfHeight;
    return {box: false, half: [radius, reach, radius], reach};
}

/** @param {Shape} shape @returns {Form} */
export function formOf(shape) {
    switch (shape.type) {
        case 'sphere':
            return roundForm(shape.radius, 0);
        case 'capsule':
            return roundForm(shape.radius, shape.half_height);
        case 'box':
            return {box: true, half: shape.half_extents, reach: length(shape.half_extents)};
    }
    throw new Error(`The inspector cannot draw the shape ${JSON.stringify(shape)}.`);
}

/** @param {View} view @returns {Frame} */
export function decodeFrame(view) {
    const anchor = inChunk(view.centre.chunk);
    const chunks = view.chunks.map(chunk => inChunk(chunk));
    const corners = chunks.map(chunk => between(anchor, chunk));
    const forms = view.shapes.map(formOf);
    const columns = view.entities;
    /** @type {Body[]} */
    const bodies = columns.id.map((id, row) => {
        const rotation = columns.rotation.slice(row * 4, row * 4 + 4);
        const size = Math.hypot(...rotation);
        return {
            id,
            kind: view.kinds[columns.kind[row]],
            flags: columns.flags[row],
            form: forms[columns.shape[row]],
            place: AXES.map(i => corners[columns.chunk[row]][i] + columns.local[row * 3 + i] / LATTICE),
            rotation: rotation.map(part => part / size),
            wheels: [],
        };
    });
    view.wheels.forEach(wheel => bodies[wheel.entity].wheels.push(wheel));
    return {
        tick: view.tick,
        anchor,
        bodies,
        byId: new Map(bodies.map(body => [body.id, body])),
        chunks,
        more: view.more,
        looks: JSON.stringify([columns, view.chunks, view.shapes, view.kinds, view.wheels]),
    };
}
