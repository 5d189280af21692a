// What the user can see. The page knows what is in the picture, and the server's rays know what the ground hides.

import {formOf} from '../scene/frame.js';
import {isInPicture, pick} from '../scene/pick.js';
import {between, formatPosition, inChunk, insideWorld} from '../space/position.js';
import {add, length, rotate} from '../space/vector.js';
/** @import {Entity, RayHit} from '../api/types.js' */
/** @import {Viewpoint} from '../scene/camera.js' */
/** @import {Vector} from '../space/vector.js' */
/** @import {Page} from './page.js' */

export const MAX_RAY_METRES = 100000;
// Far ground is drawn coarsely, so it may show what the true ground just hides.
const CLEAR_SHARE = 0.97;
const CORNERS = [-1, 1].flatMap(x => [-1, 1].flatMap(y => [-1, 1].map(z => [x, y, z])));

/**
 * From inside the ground, none of it is drawn.
 * @param {Page} page @param {Viewpoint} viewpoint @param {Vector} point from the eye
 */
async function groundHides({api}, {eye}, point) {
    if (length(point) < 0.01) {
        return false;
    }
    /** @type {RayHit} */
    const ray = await api.post('v1/raycast', {
        from: formatPosition(insideWorld(eye)),
        direction: point,
        distance: Math.min(length(point) * CLEAR_SHARE, MAX_RAY_METRES),
        ignore_bodies: true,
    });
    return ray.hit && !ray.started_inside;
}

/**
 * The body at a point of the picture, and the answer to come of whether the ground hides it there.
 * @param {Page} page @param {Vector} point
 */
export function bodyAt(page, point) {
    const {shown} = page.stage;
    const hit = shown && pick(shown.frame, shown.viewpoint, point);
    return hit && {id: hit.body.id, isHidden: groundHides(page, shown.viewpoint, hit.point)};
}

/**
 * One that is too new to have been drawn counts by where it is.
 * @param {Page} page @param {Entity} entity
 */
export async function canBeSeen(page, entity) {
    const {shown} = page.stage;
    const drawn = shown?.frame.byId.get(entity.id);
    if (!shown || (!drawn && shown.frame.more)) {
        return false;
    }
    const {viewpoint, frame} = shown;
    const {form, rotation} = drawn ?? {form: formOf(entity.shape), rotation: entity.rotation};
    const centre = drawn
        ? add(between(viewpoint.eye, frame.anchor), drawn.place)
        : between(viewpoint.eye, inChunk(entity.chunk, entity.local));
    if (!isInPicture(viewpoint, centre, form, rotation)) {
        return false;
    }
    const corners = CORNERS.map(signs =>
        add(
            centre,
            rotate(
                rotation,
                signs.map((sign, i) => sign * form.half[i]),
            ),
        ),
    );
    for (const point of [centre, ...corners]) {
        if (!(await groundHides(page, viewpoint, point))) {
            return true;
        }
    }
    return false;
}
