// The 3D view: puts camera, bodies and terrain together, and draws them only when something has changed.

import {Renderer} from '../gl/renderer.js';
import {Camera} from '../scene/camera.js';
import {Guides} from '../scene/guides.js';
import {Models} from '../scene/models.js';
import {clientColour, rgb} from '../scene/palette.js';
import {Playback} from '../scene/playback.js';
import {atMetres, moved} from '../space/position.js';
import {Terrain} from '../terrain/terrain.js';
/** @import {Api} from '../api/client.js' */
/** @import {World} from '../api/types.js' */
/** @import {Viewpoint} from '../scene/camera.js' */
/** @import {Body, Frame} from '../scene/frame.js' */
/** @import {Palette} from '../scene/palette.js' */
/** @import {Vector} from '../space/vector.js' */
/** @import {Store} from './store.js' */

// Pieces of terrain arrive by the hundred, and are not each worth a picture. The wait doubles while they keep
// coming, so that a machine which draws slowly still has time to load them.
const LOADING_REDRAW_MS = 400;
const MAX_STEP_SECONDS = 0.25;
const MAX_PIXEL_RATIO = 2;

export class Stage {
    /** What is in the picture now. @type {{frame: Frame, viewpoint: Viewpoint} | null} */
    shown = null;
    /**
     * Run before each picture; one returns true to ask for another.
     * @type {((seconds: number, frame: Frame) => boolean)[]}
     */
    animations = [];
    /** @type {((frame: Frame, viewpoint: Viewpoint) => void)[]} */
    afterDraw = [];
    /** @type {Renderer | null} */
    #renderer = null;
    #models = new Models();
    #store;
    #palette;
    #requested = false;
    #viewIsStale = true;
    #drawnAtMs = 0;
    #loadingWaitMs = LOADING_REDRAW_MS;
    #wasMoving = false;
    #calm = matchMedia('(prefers-reduced-motion: reduce)');

    /**
     * @param {HTMLCanvasElement} canvas
     * @param {Api} api
     * @param {World} world
     * @param {Palette} palette
     * @param {Store} store
     */
    constructor(canvas, api, world, palette, store) {
        this.canvas = canvas;
        this.camera = new Camera(atMetres(world.origin.map(BigInt)));
        this.playback = new Playback(world.tick_rate);
        this.terrain = new Terrain(api, world, palette, () => this.#onTerrain());
        this.guides = new Guides(world);
        this.#store = store;
        this.#palette = palette;
        this.#startRenderer();
        new ResizeObserver(() => this.redraw()).observe(canvas);
        store.watch(['selected', 'followed', 'sessions', 'chunks', 'slabs', 'windows', 'plainFloats'], () =>
            this.redraw(),
        );
    }

    get canDraw() {
        return this.#renderer !== null;
    }

    redraw() {
        if (!this.#requested) {
            this.#requested = true;
            this.#showBusy();
            requestAnimationFrame(() => this.#advance(performance.now()));
        }
    }

    /**
     * Says whether the bodies for the camera's present place are still to come.
     * @param {boolean} stale
     */
    setViewStale(stale) {
        this.#viewIsStale = stale;
        this.#showBusy();
    }

    #showBusy() {
        const busy = String(this.#requested || this.#viewIsStale || this.terrain.busy);
        if (this.canvas.ariaBusy !== busy) {
            this.canvas.setAttribute('aria-busy', busy);
        }
    }

    #startRenderer() {
        // The buffer is kept so that the picture can be read back.
        const gl = this.canvas.getContext('webgl2', {alpha: false, preserveDrawingBuffer: true});
        if (!gl) {
            return;
        }
        this.#renderer = new Renderer(gl);
        this.canvas.addEventListener('webglcontextlost', event => event.preventDefault());
        this.canvas.addEventListener('webglcontextrestored', () => {
            this.#renderer = new Renderer(gl);
            this.redraw();
        });
    }

    #onTerrain() {
        if (this.#requested || !this.shown) {
            return;
        }
        this.terrain.choose(this.shown.viewpoint);
        if (!this.terrain.busy || performance.now() - this.#drawnAtMs > this.#loadingWaitMs) {
            this.#loadingWaitMs *= 2;
            this.redraw();
        }
    }

    /** @param {number} nowMs */
    #advance(nowMs) {
        const seconds = this.#wasMoving
            ? Math.min((nowMs - this.#drawnAtMs) / 1000, MAX_STEP_SECONDS)
            : 1 / 60;
        const frame = this.playback.at(nowMs);
        let moving = this.playback.moving(nowMs);
        if (frame) {
            const followed = frame.bodies.find(body => body.id === this.#store.state.followed);
            if (followed) {
                this.camera.target = moved(frame.anchor, followed.place);
            }
            moving = this.animations.map(animate => animate(seconds, frame)).includes(true) || moving;
            moving = this.camera.ease(this.#calm.matches ? Infinity : seconds) || moving;
            this.#draw(frame);
        }
        this.#drawnAtMs = nowMs;
        this.#loadingWaitMs = this.terrain.busy ? this.#loadingWaitMs : LOADING_REDRAW_MS;
        this.#wasMoving = moving;
        this.#requested = false;
        if (moving) {
            this.redraw();
        }
        this.#showBusy();
    }

    /** @param {Frame} frame */
    #draw(frame) {
        const {canvas, terrain} = this;
        const {state} = this.#store;
        const size = [canvas.clientWidth, canvas.clientHeight].map(pixels => Math.max(pixels, 1));
        const viewpoint = this.camera.viewpoint(size[0] / size[1], position =>
            terrain.heightAboveGround(position),
        );
        this.shown = {frame, viewpoint};
        if (this.#renderer) {
            const [width, height] = size.map(pixels =>
                Math.round(pixels * Math.min(devicePixelRatio, MAX_PIXEL_RATIO)),
            );
            if (canvas.width !== width || canvas.height !== height) {
                Object.assign(canvas, {width, height});
            }
            const colourOf = this.#colouring();
            terrain.choose(viewpoint);
            this.#models.fill(frame, viewpoint, colourOf, state.selected);
            this.guides.fill(frame, viewpoint, state, colourOf);
            this.#renderer.draw(
                {
                    viewpoint,
                    state,
                    models: this.#models,
                    lines: this.guides.lines,
                    terrain: terrain.meshes,
                    hasGround: terrain.type !== 'none',
                },
                size,
            );
        }
        this.afterDraw.forEach(listener => listener(frame, viewpoint));
    }

    /** An avatar has its client's colour, and any other body its kind's. */
    #colouring() {
        const avatars = new Map(this.#store.state.sessions.map(({id, entity}) => [entity, clientColour(id)]));
        /** @type {Record<string, Vector>} */
        const parsed = {};
        return (/** @type {Body} */ body) => {
            const hex = avatars.get(body.id) ?? this.#palette.kind(body.kind);
            return (parsed[hex] ??= rgb(hex));
        };
    }
}
