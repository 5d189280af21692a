// The lines over the world: chunks, slabs, clients' windows, sensors, and brackets round the selection.

import {CHUNK, SLAB, between, inChunk, withinSlab} from '../space/position.js';
import {add, length, rotate, scale} from '../space/vector.js';
import {SENSOR} from './frame.js';
import {Instances} from './instances.js';
import {clientColour, rgb} from './palette.js';
import {boxEdges, windowOutline} from './window_outline.js';
/** @import {Session, World} from '../api/types.js' */
/** @import {State} from '../control/store.js' */
/** @import {Vector} from '../space/vector.js' */
/** @import {Viewpoint} from './camera.js' */
/** @import {Body, Frame} from './frame.js' */
/** @import {Edge} from './window_outline.js' */

export const CHUNK_COLOUR = rgb('#bff3ff');
export const SLAB_COLOUR = rgb('#ff5fb0');
const SELECTION_COLOUR = rgb('#ffb347');
const UNIT_BOX = boxEdges([0, 0, 0], [1, 1, 1]);
const MAX_CHUNK_BOXES = 256;
const MAX_WINDOWS = 32;
const MAX_WINDOW_LINES = 50000;
const FLOOR_CHUNKS = 12;

export class Guides {
    lines = new Instances(11);

    /** @param {World} world */
    constructor(world) {
        this.hasGround = world.terrain.type !== 'none';
        this.windowEdges = windowOutline(world.window);
    }

    /**
     * @param {Frame} frame @param {Viewpoint} viewpoint @param {State} state @param {(body: Body) => Vector} colourOf
     */
    fill(frame, viewpoint, state, colourOf) {
        this.lines.count = 0;
        if (state.chunks) {
            this.#addChunks(frame, viewpoint);
        }
        if (state.slabs) {
            const corner = add(between(viewpoint.eye, viewpoint.target), withinSlab(viewpoint.target), -1);
            this.#addEdges(UNIT_BOX, corner, SLAB, SLAB_COLOUR, 0.8, 2);
        }
        if (state.windows) {
            this.#addWindows(state.sessions, viewpoint);
        }
        const anchor = between(viewpoint.eye, frame.anchor);
        for (const body of frame.bodies) {
            if (body.id === state.selected) {
                this.#addBounds(body, add(anchor, body.place), SELECTION_COLOUR, 0.22);
            } else if (body.flags & SENSOR && body.form.box) {
                this.#addBounds(body, add(anchor, body.place), colourOf(body), 0.5);
            }
        }
    }

    /**
     * The ground's shader draws the borders on it. Without ground, a floor of lines does.
     * @param {Frame} frame @param {Viewpoint} viewpoint
     */
    #addChunks(frame, {eye, target}) {
        for (const chunk of frame.chunks.slice(0, MAX_CHUNK_BOXES)) {
            this.#addEdges(UNIT_BOX, between(eye, chunk), CHUNK, CHUNK_COLOUR, 0.2, 1);
        }
        if (this.hasGround) {
            return;
        }
        const [low, high] = [-FLOOR_CHUNKS, FLOOR_CHUNKS + 1];
        /** @type {Edge[]} */
        const floor = [];
        for (let at = low; at <= high; at++) {
            floor.push(
                [
                    [at, 0, low],
                    [at, 0, high],
                ],
                [
                    [low, 0, at],
                    [high, 0, at],
                ],
            );
        }
        this.#addEdges(floor, between(eye, inChunk(target.chunk)), CHUNK, CHUNK_COLOUR, 0.45, 1);
    }

    /** @param {Session[]} sessions @param {Viewpoint} viewpoint */
    #addWindows(sessions, {eye}) {
        const most = Math.min(MAX_WINDOWS, Math.ceil(MAX_WINDOW_LINES / this.windowEdges.length));
        const nearest = sessions
            .flatMap(({id, window_centre: centre}) =>
                centre ? [{id, corner: between(eye, inChunk(centre))}] : [],
            )
            .sort((a, b) => length(a.corner) - length(b.corner))
            .slice(0, most);
        nearest.forEach(({id, corner}, i) => {
            // Clients in one chunk have the same window, so each is lifted a little to keep them apart.
            this.#addEdges(
                this.windowEdges,
                add(corner, [0, 0.3 + (i % 8) * 0.5, 0]),
                CHUNK,
                rgb(clientColour(id)),
                0.85,
                1.5,
            );
        });
    }

    /**
     * @param {Body} body
     * @param {Vector} centre
     * @param {Vector} colour
     * @param {number} share of an edge, from each end
     */
    #addBounds({form, rotation}, centre, colour, share) {
        const half = form.half.map(value => value + (share < 0.5 ? 0.08 : 0));
        const edges = boxEdges(scale(half, -1), half).flatMap(edge => {
            const [from, to] = edge.map(end => rotate(rotation, end));
            const along = add(to, from, -1);
            return /** @type {Edge[]} */ ([
                [from, add(from, along, share)],
                [to, add(to, along, -share)],
            ]);
        });
        this.#addEdges(edges, centre, 1, colour, 1, 2);
    }

    /**
     * @param {Edge[]} edges @param {Vector} corner from the eye @param {number} size
     * @param {Vector} colour @param {number} opacity @param {number} width in CSS pixels
     */
    #addEdges(edges, corner, size, colour, opacity, width) {
        for (const [from, to] of edges) {
            this.lines.push(...add(corner, from, size), ...add(corner, to, size), ...colour, opacity, width);
        }
    }
}
