// Takes the camera places: to a coordinate, to an entity or a client, or to where the bodies are.

import {hasStatus} from '../api/client.js';
import {decodeFrame, formOf} from '../scene/frame.js';
import {CHUNK, atMetres, formatPosition, inChunk, moved, wholeMetres} from '../space/position.js';
import {AXES, add, clamp, length} from '../space/vector.js';
import {showTab} from '../ui/tabs.js';
import {clientOf, select, sessionOf} from './selection.js';
/** @import {Entity, Heights, Session} from '../api/types.js' */
/** @import {Position} from '../space/position.js' */
/** @import {Page} from './page.js' */

const ANY_DISTANCE = '1000000000000000000';
const OVERVIEW_RADIUS = 300;
const OVERVIEW_BODIES = 1000;

let journeys = 0;

/** Returns a function that says whether the user has asked to go nowhere else while the server was answering. */
export function beginJourney() {
    const journey = ++journeys;
    return () => journey === journeys;
}

/** @param {Page} page @param {Position} position */
export function jumpTo({store, stage, refresh}, position) {
    journeys++;
    store.stopFollowing();
    stage.camera.glideTo(position);
    stage.redraw();
    refresh();
}

/** @param {Page} page @param {string} id @param {() => boolean} [isLatest] of a journey that has begun */
export async function follow(page, id, isLatest = beginJourney()) {
    /** @type {Entity} */
    const entity = await page.api.get(`v1/entities/${id}`);
    if (!isLatest()) {
        return;
    }
    const {camera} = page.stage;
    const {reach} = formOf(entity.shape);
    camera.glideTo(inChunk(entity.chunk, entity.local));
    camera.zoomTo(clamp(camera.distance, reach * 3, reach * 4 + 8));
    select(page.store, id);
    page.store.set({followed: id, followedClient: clientOf(page.store.state, id)});
    page.stage.redraw();
}

/**
 * Goes to the point of the ground that is over or under a position, if there is ground.
 * @param {Page} page @param {Position} position
 */
export async function jumpToGround(page, position) {
    const {api, world} = page;
    const isLatest = beginJourney();
    const [x, , z] = wholeMetres(position);
    /** @type {Heights} */
    const {heights} = await api.get('v1/terrain/heights', {from: `${x},${z}`, count: 1});
    const level = moved(atMetres([x, BigInt(world.origin[1]), z]), [0, heights[0] ?? 0, 0]);
    if (isLatest()) {
        jumpTo(page, {
            chunk: [position.chunk[0], level.chunk[1], position.chunk[2]],
            local: [position.local[0], level.local[1], position.local[2]],
        });
    }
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
    const isLatest = beginJourney();
    const first = await look(near, ANY_DISTANCE, 1);
    // The anchor may be too far from the body for a double, but its chunk is exact.
    const {anchor, bodies} = first.chunks.length
        ? await look(moved(first.chunks[0], [16, 16, 16]), groupRadius, OVERVIEW_BODIES)
        : first;
    if (!isLatest()) {
        return;
    }
    if (bodies.length === 0) {
        await jumpToGround(page, near);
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
 * Selects a client and follows it, whichever entity it has and whenever it is in the world.
 * @param {Page} page @param {string} id
 */
export async function followClient(page, id) {
    const {store} = page;
    const isLatest = beginJourney();
    /** @type {{items: Session[]}} */
    const {items} = await page.api.get('v1/sessions');
    if (!isLatest()) {
        return;
    }
    store.set({sessions: items});
    const session = sessionOf(store.state, id);
    const entity = session?.entity ?? session?.viewpoint;
    if (entity) {
        // If it has just died, its next avatar will do.
        await follow(page, entity, isLatest).catch(error => hasStatus(error, 404) || Promise.reject(error));
        if (!isLatest()) {
            return;
        }
    } else if (session?.window_centre && store.state.followedClient !== id) {
        await showBodiesNear(page, inChunk(session.window_centre, [16, 16, 16]), CHUNK);
    }
    store.set({selectedClient: id, followedClient: id});
    showTab('entity');
}
