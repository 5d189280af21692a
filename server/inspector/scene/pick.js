// Finds the body under the pointer, among those that are drawn, and says whether one can be seen.

import {between} from '../space/position.js';
import {AXES, add, clamp, dot, inverse, length, rotate, scale} from '../space/vector.js';
import {SENSOR} from './frame.js';
/** @import {Viewpoint} from './camera.js' */
/** @import {Body, Form, Frame} from './frame.js' */
/** @import {Vector} from '../space/vector.js' */

// In radians: a body that is smaller than this in the picture is as easy to hit as if it were not.
const SMALLEST_TARGET = 0.008;
// Likewise: about a pixel.
const SMALLEST_SEEN = 0.0005;

/** @param {Vector} from @param {Vector} direction @param {Vector} half */
function distanceToBox(from, direction, half) {
    const ends = AXES.map(i => [(-half[i] - from[i]) / direction[i], (half[i] - from[i]) / direction[i]]);
    const enter = Math.max(...ends.map(pair => Math.min(...pair)));
    const leave = Math.min(...ends.map(pair => Math.max(...pair)));
    return enter > 0 && enter <= leave ? enter : Infinity;
}

/** @param {Vector} centre @param {Vector} direction @param {number} radius */
function distanceToSphere(centre, direction, radius) {
    const along = dot(centre, direction);
    const inside = radius ** 2 - length(add(centre, direction, -along)) ** 2;
    return inside >= 0 && along > Math.sqrt(inside) ? along - Math.sqrt(inside) : Infinity;
}

/** @param {Body} body @param {Vector} centre from the eye @param {Vector} ray */
function distanceToBody({form, rotation}, centre, ray) {
    const least = length(centre) * SMALLEST_TARGET;
    if (form.reach < least) {
        return distanceToSphere(centre, ray, least);
    }
    const from = rotate(
        inverse(rotation),
        centre.map(value => -value),
    );
    const direction = rotate(inverse(rotation), ray);
    if (form.box) {
        return distanceToBox(from, direction, form.half);
    }
    // A ray meets a capsule when it meets the sphere at the nearest point of its axis.
    const [radius, reach] = form.half;
    const level = Math.max(1 - direction[1] ** 2, 1e-12);
    const nearest = (from[1] - direction[1] * dot(from, direction)) / level;
    return distanceToSphere(
        add([0, clamp(nearest, radius - reach, reach - radius), 0], from, -1),
        direction,
        radius,
    );
}

/**
 * Whether any of a body's bounds is in the picture, and large enough there to be made out.
 * @param {Viewpoint} viewpoint @param {Vector} centre from the eye @param {Form} form @param {Vector} rotation
 */
export function isInPicture({forward, right, up, tanX, tanY, range}, centre, form, rotation) {
    const reachAlong = (/** @type {Vector} */ normal) =>
        dot(rotate(inverse(rotation), normal).map(Math.abs), form.half);
    const sides = [-1, 1].flatMap(sign => [
        add(scale(right, sign), forward, -tanX),
        add(scale(up, sign), forward, -tanY),
    ]);
    const gap = length(centre) - form.reach;
    return (
        [...sides, scale(forward, -1)].every(outwards => dot(centre, outwards) < reachAlong(outwards)) &&
        gap < range &&
        form.reach > gap * SMALLEST_SEEN
    );
}

/**
 * Gives the body, and the point of it from the eye. Sensors are see-through, so one is picked only when
 * nothing solid is behind it.
 * @param {Frame} frame @param {Viewpoint} viewpoint @param {Vector} point of the picture
 */
export function pick(frame, viewpoint, point) {
    const ray = viewpoint.rayThrough(point);
    const anchor = between(viewpoint.eye, frame.anchor);
    const hits = frame.bodies
        .map(body => ({body, distance: distanceToBody(body, add(anchor, body.place), ray)}))
        .filter(hit => hit.distance < Infinity)
        .sort((a, b) => (a.body.flags & SENSOR) - (b.body.flags & SENSOR) || a.distance - b.distance);
    return hits.length > 0 ? {body: hits[0].body, point: scale(ray, hits[0].distance)} : null;
}
