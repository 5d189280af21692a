// The map of occupied chunks, from above and centred on the camera, at any scale up to the whole world.

import {poll} from '../api/poll.js';
import {showBodiesNear} from '../control/navigation.js';
import {wheelFactor} from '../control/pointer.js';
import {clientColour} from '../scene/palette.js';
import {CHUNK, SLAB, between, formatPosition, inChunk, withinSlab} from '../space/position.js';
import {clamp} from '../space/vector.js';
import {button, element, find, freshContext, setText} from './dom.js';
import {formatCount, formatLength} from './format.js';
import {attempt} from './toast.js';
/** @import {ChunkMap} from '../api/types.js' */
/** @import {Page} from '../control/page.js' */
/** @import {Position} from '../space/position.js' */

/** @typedef {{corner: Position, side: number, entities: number, fullest: string[]}} Cell */

const PERIOD_MS = 1500;
const REDRAW_MS = 100;
const MAX_CELLS = 2048;
const MIN_SPAN = 4 * CHUNK;
const MAX_SPAN = 2 ** 65;
const MAX_QUERY_RADIUS = 1e18;
const MIN_CELL_PIXELS = 4;
const CLICK_PIXELS = 12;
const MAX_WINDOW_LINES = 20000;

export class ChunkMapView {
    /** Metres across. */
    #span = 20 * CHUNK;
    /** @type {Cell[]} */
    #cells = [];
    #canvas = find('map-canvas', HTMLCanvasElement);
    #page;
    #hurry;
    #redrawPending = false;

    /** @param {Page} page */
    constructor(page) {
        this.#page = page;
        this.#hurry = poll(PERIOD_MS, async () =>
            page.store.state.panels ? this.#load(this.#span > MAX_QUERY_RADIUS) : undefined,
        );
        button('map-in', () => this.#zoomTo(this.#span / 2));
        button('map-out', () => this.#zoomTo(this.#span * 2));
        button('map-all', () => attempt(() => this.#showAll()));
        this.#canvas.addEventListener('click', event => this.#visit(event));
        this.#canvas.addEventListener(
            'wheel',
            event => {
                event.preventDefault();
                this.#zoomTo(this.#span * wheelFactor(event) ** 2);
            },
            {passive: false},
        );
        page.store.watch(['hash'], ({paused}) => paused && this.#hurry());
        page.stage.afterDraw.push(() => this.#redrawSoon());
    }

    /** @param {boolean} everything */
    async #load(everything) {
        const around = {
            near: String(formatPosition(this.#page.stage.camera.target)),
            radius: String(BigInt(Math.ceil(this.#span))),
        };
        /** @type {ChunkMap} */
        const {level, items} = await this.#page.api.get('v1/map', {
            limit: MAX_CELLS,
            ...(everything ? {} : around),
        });
        this.#cells = items.map(({cell, entities, fullest}) => {
            const [x, z] = cell.map(index => BigInt(index) << BigInt(level));
            return {corner: inChunk([x, 0n, z]), side: CHUNK * 2 ** level, entities, fullest};
        });
        const total = this.#cells.reduce((count, cell) => count + cell.entities, 0);
        this.#canvas.setAttribute(
            'aria-label',
            `Map: ${formatCount(total)} entities in ${formatCount(items.length)} cells`,
        );
        this.#draw();
    }

    async #showAll() {
        await this.#load(true);
        const reaches = this.#cells.map(
            ({corner, side}) => Math.max(...this.#offsetOf(corner).map(Math.abs)) + side,
        );
        this.#zoomTo(Math.max(0, ...reaches) * 2.8);
    }

    /** @param {number} span */
    #zoomTo(span) {
        this.#span = clamp(span, MIN_SPAN, MAX_SPAN);
        this.#draw();
        this.#hurry();
    }

    /**
     * X and Z from the camera's target.
     * @param {Position} position
     */
    #offsetOf(position) {
        const [x, , z] = between(this.#page.stage.camera.target, position);
        return [x, z];
    }

    /**
     * Left, top and side in pixels.
     * @param {Position} corner @param {number} metres @param {number} least pixels
     */
    #square(corner, metres, least) {
        const {clientWidth: width, clientHeight: height} = this.#canvas;
        const [x, z] = this.#offsetOf(corner).map(offset => ((offset + metres / 2) * width) / this.#span);
        const side = Math.max((metres * width) / this.#span, least);
        return [(width - side) / 2 + x, (height - side) / 2 + z, side];
    }

    /** @param {MouseEvent} event */
    #visit({offsetX, offsetY}) {
        const [nearest] = this.#cells
            .map(cell => {
                const [left, top, side] = this.#square(cell.corner, cell.side, MIN_CELL_PIXELS);
                return {
                    cell,
                    gap:
                        Math.max(Math.abs(left + side / 2 - offsetX), Math.abs(top + side / 2 - offsetY)) -
                        side / 2,
                };
            })
            .sort((a, b) => a.gap - b.gap);
        if (nearest?.gap < CLICK_PIXELS) {
            attempt(() => showBodiesNear(this.#page, inChunk(nearest.cell.fullest, [16, 16, 16]), CHUNK));
        }
    }

    #redrawSoon() {
        if (!this.#redrawPending) {
            this.#redrawPending = true;
            setTimeout(() => {
                this.#redrawPending = false;
                this.#draw();
            }, REDRAW_MS);
        }
    }

    #draw() {
        const surface = freshContext(this.#canvas);
        setText(element('map-span'), formatLength(this.#span));
        if (!surface) {
            return;
        }
        const {context, width, height} = surface;
        this.#drawGrid(context, CHUNK, '#ffffff10');
        const most = Math.log1p(Math.max(1, ...this.#cells.map(cell => cell.entities)));
        context.fillStyle = '#4cc2ff';
        for (const cell of this.#cells) {
            const [left, top, side] = this.#square(cell.corner, cell.side, MIN_CELL_PIXELS);
            context.globalAlpha = 0.3 + (0.7 * Math.log1p(cell.entities)) / most;
            context.fillRect(left + 0.5, top + 0.5, side - 1, side - 1);
        }
        context.globalAlpha = 1;
        this.#drawGrid(context, SLAB, '#ff5fb0a0');
        this.#drawWindows(context);

        const heading = -this.#page.stage.camera.yaw - Math.PI / 2;
        context.fillStyle = '#ffffff22';
        context.fill(wedge(width / 2, height / 2, 34, heading, 0.6));
        context.fillStyle = '#fff';
        context.fill(wedge(width / 2, height / 2, 2.5, 0, Math.PI));
    }

    /** @param {CanvasRenderingContext2D} context @param {number} spacing @param {string} colour */
    #drawGrid(context, spacing, colour) {
        const {clientWidth: width, clientHeight: height} = this.#canvas;
        const pixels = (spacing * width) / this.#span;
        const [x, , z] = withinSlab(this.#page.stage.camera.target).map(
            metres => ((metres % spacing) / spacing) * pixels,
        );
        const lines = pixels < 6 ? -1 : Math.ceil(width / pixels);
        context.fillStyle = colour;
        for (let i = -lines; i <= lines; i++) {
            context.fillRect(width / 2 - x + i * pixels - 0.5, 0, 1, height);
            context.fillRect(0, height / 2 - z + i * pixels - 0.5, width, 1);
        }
    }

    /** @param {CanvasRenderingContext2D} context */
    #drawWindows(context) {
        const {
            store: {state},
            stage,
        } = this.#page;
        const edges = stage.guides.windowEdges.filter(([from, to]) => from[1] === to[1]);
        const sessions = state.windows
            ? state.sessions.slice(0, Math.ceil(MAX_WINDOW_LINES / edges.length))
            : [];
        for (const {id, window_centre: centre} of sessions) {
            if (centre) {
                const [left, top, side] = this.#square(inChunk(centre), CHUNK, 0);
                context.strokeStyle = clientColour(id);
                context.beginPath();
                for (const [from, to] of edges) {
                    context.moveTo(left + from[0] * side, top + from[2] * side);
                    context.lineTo(left + to[0] * side, top + to[2] * side);
                }
                context.stroke();
            }
        }
    }
}

/**
 * @param {number} x @param {number} y @param {number} radius @param {number} heading @param {number} spread each way
 */
function wedge(x, y, radius, heading, spread) {
    const path = new Path2D();
    path.moveTo(x, y);
    path.arc(x, y, radius, heading - spread, heading + spread);
    return path;
}
