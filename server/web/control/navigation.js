// Takes the camera places: to a coordinate, to an entity, or to where the bodies are.

import {decodeFrame, formOf} from '../scene/frame.js';
import {atMetres, formatPosition, inChunk, moved, parsePosition, wholeMetres} from '../space/position.js';
import {AXES, add, clamp, length} from '../space/vector.js';
/** @import {Entity, Heights} from '../api/types.js' */
/** @import {Position} from '../space/position.js' */
/** @import {Page} from './page.js' */

const ANY_DISTANCE = '1000000000000000000';
const OVERVIEW_RADIUS = 300;
const OVERVIEW_BODIES = 1000;

/** @param {Page} page @param {Position} position */
export function jumpTo({store, stage, refresh}, position) {
    store.set({followed: null, driven: null});
    stage.camera.glideTo(position);
    stage.redraw();
    refresh();
}

/** @param {Page} page @param {string} id */
export async function follow(page, id) {
    /** @type {Entity} */
    const entity = await page.api.get(`v1/entities/${id}`);
    const {camera} = page.stage;
    const {reach} = formOf(entity.shape);
    camera.glideTo(inChunk(entity.chunk, entity.local));
    camera.zoomTo(clamp(camera.distance, reach * 3, reach * 4 + 8));
    page.store.set({selected: id, followed: id});
    page.stage.redraw();
}

/**
 * The point of the ground that is over or under a position, if there is ground.
 * @param {Page} page @param {Position} position
 */
async function onGround({api, world}, position) {
    const [x, , z] = wholeMetres(position);
    /** @type {Heights} */
    const {heights} = await api.get('v1/terrain/heights', {from: `${x},${z}`, count: 1});
    const level = moved(atMetres([x, BigInt(world.origin[1]), z]), [0, heights[0] ?? 0, 0]);
    return {
        chunk: [position.chunk[0], level.chunk[1], position.chunk[2]],
        local: [position.local[0], level.local[1], position.local[2]],
    };
}

/** @param {number[]} values @param {number} share */
const percentile = (values, share) => values.sort((a, b) => a - b)[Math.floor((values.length - 1) * share)];

/**
 * Frames the group of bodies that is nearest to a position, or the ground there if there are none.
 * @param {Page} page @param {Position} near @param {number} [groupRadius]
 */
export async function showBodiesNear(page, near, groupRadius = OVERVIEW_RADIUS) {
    /** @param {Position} centre @param {number | string} radius @param {number} limit */
    const look = async (centre, radius, limit) =>
        decodeFrame(await page.api.get('v1/view', {near: String(formatPosition(centre)), radius, limit}));
    const first = await look(near, ANY_DISTANCE, 1);
    // The anchor may be too far from the body for a double, but its chunk is exact.
    const {anchor, bodies} = first.chunks.length
        ? await look(moved(first.chunks[0], [16, 16, 16]), groupRadius, OVERVIEW_BODIES)
        : first;
    if (bodies.length === 0) {
        jumpTo(page, await onGround(page, near));
        return;
    }
    const along = (/** @type {number} */ axis) => bodies.map(body => body.place[axis]);
    const middle = AXES.map(axis => (percentile(along(axis), 0.1) + percentile(along(axis), 0.9)) / 2);
    const spread = percentile(
        bodies.map(body => length(add(body.place, middle, -1)) + body.form.reach),
        0.9,
    );
    page.stage.camera.zoomTo(clamp(spread * 2.6, 8, 600));
    jumpTo(page, moved(anchor, middle));
}

/** @param {Page} page */
export const goHome = page => showBodiesNear(page, atMetres(page.world.origin.map(BigInt)));

/**
 * Takes "X, Y, Z", "X, Z" for the ground there, "#ID", or an entity's name.
 * @param {Page} page @param {string} text
 */
export async function goTo(page, text) {
    const id = /^#?(\d{1,20})$/.exec(text);
    const parts = text.split(/[\s,;[\]()"]+/).filter(Boolean);
    if (id) {
        await follow(page, id[1]);
    } else if (!parts.every(part => /^[-+]?[\d.]/.test(part)) || parts.length === 0) {
        /** @type {{items: Entity[]}} */
        const {items} = await page.api.get('v1/entities', {name: text, limit: 1});
        if (items.length === 0) {
            throw new RangeError(`no entity is named "${text}"; a position looks like 1e15, 0, -20`);
        }
        await follow(page, items[0].id);
    } else if (parts.length === 3) {
        jumpTo(page, parsePosition(parts));
    } else if (parts.length === 2) {
        jumpTo(page, await onGround(page, parsePosition([parts[0], '0', parts[1]])));
    } else {
        throw new RangeError('a position is X, Y, Z, or X, Z for the ground there');
    }
}
