// Mouse and touch on the 3D view: orbit, pan, zoom, select and follow.

import {formatPosition, insideWorld, parsePosition} from '../space/position.js';
import {attempt} from '../ui/toast.js';
import {beginJourney, follow, jumpTo} from './navigation.js';
import {select} from './selection.js';
import {MAX_RAY_METRES, bodyAt} from './sight.js';
/** @import {RayHit} from '../api/types.js' */
/** @import {Page} from './page.js' */

const RADIANS_PER_PIXEL = 0.006;
const CLICK_SLACK_PIXELS = 5;

/**
 * From -1 to 1, rightwards and upwards.
 * @param {HTMLElement} canvas @param {MouseEvent} event
 */
const pointOf = (canvas, event) => [
    (2 * event.offsetX) / canvas.clientWidth - 1,
    1 - (2 * event.offsetY) / canvas.clientHeight,
];

/**
 * How much one turn of the wheel scales a distance.
 * @param {WheelEvent} event
 */
export const wheelFactor = event =>
    Math.exp(event.deltaY * (event.deltaMode === event.DOM_DELTA_PIXEL ? 0.0015 : 0.05));

/** @param {Page} page @param {MouseEvent} event */
async function goToPointer(page, event) {
    const {shown, canvas} = page.stage;
    const point = pointOf(canvas, event);
    const isLatest = beginJourney();
    const body = bodyAt(page, point);
    if (body && !(await body.isHidden)) {
        await follow(page, body.id, isLatest);
    } else if (shown) {
        const {viewpoint} = shown;
        /** @type {RayHit} */
        const ray = await page.api.post('v1/raycast', {
            from: formatPosition(insideWorld(viewpoint.eye)),
            direction: viewpoint.rayThrough(point),
            distance: Math.min(viewpoint.range, MAX_RAY_METRES),
        });
        if (ray.hit && isLatest()) {
            jumpTo(page, parsePosition(ray.position));
        }
    }
}

/** @param {Page} page @param {number} dx @param {number} dy in pixels */
function drag({stage: {camera, canvas}, store}, dx, dy) {
    const metres = camera.distance / canvas.clientHeight;
    store.stopFollowing();
    camera.pan([-dx * metres, 0, (dy * metres) / Math.max(Math.abs(Math.sin(camera.pitch)), 0.4)]);
}

/** @param {Page} page @param {() => boolean} stayedStill whether the pointer did, while it was down */
function startClicks(page, stayedStill) {
    const {
        store,
        stage: {canvas},
    } = page;
    // The second half of a double click lands on the view when the first closes a dialog.
    let beganHere = false;
    addEventListener('click', ({detail, target}) => detail === 1 && (beganHere = target === canvas), {
        capture: true,
    });
    canvas.addEventListener('click', event => {
        if (beganHere && stayedStill() && !store.state.driven) {
            // It is selected at once, or a key that followed the click would act on the one before.
            const body = bodyAt(page, pointOf(canvas, event));
            select(store, body?.id ?? null);
            attempt(async () => {
                if ((await body?.isHidden) && store.state.selected === body?.id) {
                    select(store, null);
                }
            });
        }
    });
    canvas.addEventListener('dblclick', event => beganHere && attempt(() => goToPointer(page, event)));
}

/** @param {Page} page */
export function startPointer(page) {
    const {stage, store} = page;
    const {canvas, camera} = stage;
    /** @type {Map<number, PointerEvent>} */
    const down = new Map();
    let travelled = 0;

    canvas.addEventListener('pointerdown', event => {
        canvas.setPointerCapture(event.pointerId);
        down.set(event.pointerId, event);
        travelled = down.size > 1 ? Infinity : 0;
    });
    canvas.addEventListener('pointermove', event => {
        const last = down.get(event.pointerId);
        if (!last) {
            return;
        }
        const [dx, dy] = [event.clientX - last.clientX, event.clientY - last.clientY];
        const other = [...down.values()].find(each => each !== last);
        down.set(event.pointerId, event);
        travelled += Math.hypot(dx, dy);
        if (other) {
            const [before, now] = [last, event].map(
                at => Math.hypot(at.clientX - other.clientX, at.clientY - other.clientY) + 1,
            );
            camera.zoomTo((camera.distance * before) / now);
            drag(page, dx / 2, dy / 2);
        } else if (event.buttons === 1 && !(event.shiftKey && !store.state.driven)) {
            camera.orbit(-dx * RADIANS_PER_PIXEL, dy * RADIANS_PER_PIXEL);
        } else {
            drag(page, dx, dy);
        }
        stage.redraw();
    });
    canvas.addEventListener('lostpointercapture', event => down.delete(event.pointerId));
    startClicks(page, () => travelled < CLICK_SLACK_PIXELS);
    canvas.addEventListener('contextmenu', event => event.preventDefault());
    canvas.addEventListener(
        'wheel',
        event => {
            event.preventDefault();
            camera.zoomTo(camera.distance * wheelFactor(event));
            stage.redraw();
        },
        {passive: false},
    );
}
