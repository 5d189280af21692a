// The dialog that spawns entities where the camera looks.

import {ApiError} from '../api/client.js';
import {SILENCE_MS} from '../api/watchdog.js';
import {select} from '../control/selection.js';
import {formatPosition, insideWorld, moved, parsePosition} from '../space/position.js';
import {button, element, find, make, setText} from './dom.js';
import {formatCount} from './format.js';
import {attempt, toast} from './toast.js';
/** @import {RayHit} from '../api/types.js' */
/** @import {Page} from '../control/page.js' */

const DROP_HEIGHT = 2.5;
const PRESETS = {
    Ball: {kind: 'ball', shape: {type: 'sphere', radius: 0.5}, density: 100, restitution: 0.6},
    Crate: {kind: 'crate', shape: {type: 'box', half_extents: [0.5, 0.5, 0.5]}, density: 200},
    Capsule: {kind: 'capsule', shape: {type: 'capsule', radius: 0.3, half_height: 0.5}, density: 300},
    Character: {kind: 'character', character: {}},
    Car: {kind: 'car', vehicle: {}},
    Pile: {
        kind: 'crate',
        shape: {type: 'box'},
        density: 200,
        grid: {count: [4, 6, 4], spacing: [1.1, 1.1, 1.1]},
    },
};

/**
 * One key a line.
 * @param {object} entity
 */
function asText(entity) {
    const lines = Object.entries({name: '', ...entity}).map(
        ([key, value]) => `  "${key}": ${JSON.stringify(value).replace(/[:,]/g, '$& ')}`,
    );
    return `{\n${lines.join(',\n')}\n}`;
}

/**
 * Just above whatever is at the camera's target.
 * @param {Page} page
 */
async function clearSpot({
    api,
    stage: {
        camera: {target},
    },
}) {
    for (const height of [6, 200]) {
        /** @type {RayHit} */
        const ray = await api.post('v1/raycast', {
            from: formatPosition(insideWorld(moved(target, [0, height, 0]))),
            direction: [0, -1, 0],
            distance: height + 50,
        });
        if (!ray.started_inside) {
            return ray.hit ? insideWorld(moved(parsePosition(ray.position), [0, DROP_HEIGHT, 0])) : target;
        }
    }
    return target;
}

/**
 * The browser cannot tell for text with comments or trailing commas, which the server takes.
 * @param {string} text
 */
function isMalformed(text) {
    try {
        JSON.parse(text.trim());
        return false;
    } catch {
        return !/\/[/*]|,\s*[\]}]/.test(text);
    }
}

/**
 * The server reads the text, as it reads a world file, and names the place of a fault by its line and column.
 * @param {unknown} error @param {string} text
 */
function inUsersTerms(error, text) {
    if (!(error instanceof ApiError) || error.status !== 400) {
        return error;
    }
    const message = error.message.replace(/^body:(\d+):(\d+):/, 'line $1, column $2:');
    return new RangeError(isMalformed(text) ? `that is not JSON: ${message}` : message);
}

/**
 * The ray comes first, so nothing is sent to a server that hangs until it answers again.
 * @param {Page} page @param {string} text @param {AbortSignal} cancelled
 */
async function spawn(page, text, cancelled) {
    const at = formatPosition(await clearSpot(page));
    const ids = await page.edits.spawn(text, at, cancelled).catch(error => {
        throw inUsersTerms(error, text);
    });
    page.refresh();
    if (!cancelled.aborted) {
        select(page.store, ids.length === 1 ? ids[0] : null);
        if (ids.length !== 1) {
            toast(
                `Spawned ${formatCount(ids.length)} entities.${ids.length > 0 ? ' Ctrl+Z takes them back.' : ''}`,
            );
        }
    }
}

/** @param {Page} page @param {HTMLDialogElement} dialog @param {HTMLTextAreaElement} editor */
function startSubmitting(page, dialog, editor) {
    const submit = find('spawn-submit', HTMLButtonElement);
    /** @type {AbortController | null} */
    let underWay = null;
    const setUnderWay = (/** @type {AbortController | null} */ request) => {
        underWay = request;
        submit.disabled = request !== null;
        submit.setAttribute('aria-busy', String(request !== null));
        element('spawn-waiting').hidden = true;
    };
    const cancel = () => {
        underWay?.abort();
        setUnderWay(null);
    };
    // Escape gives "cancel" at once, and "close" comes only with the next picture.
    dialog.addEventListener('cancel', cancel);
    element('spawn-cancel').addEventListener('click', cancel);
    element('spawn-form').addEventListener('submit', event => {
        event.preventDefault();
        if (underWay || !dialog.open) {
            return;
        }
        const request = new AbortController();
        setUnderWay(request);
        setText(element('spawn-problem'), '');
        setTimeout(() => underWay === request && (element('spawn-waiting').hidden = false), SILENCE_MS);
        attempt(
            async () => {
                await spawn(page, editor.value, request.signal);
                if (underWay === request) {
                    setUnderWay(null);
                    dialog.close();
                    page.stage.canvas.focus();
                }
            },
            message => {
                if (underWay === request) {
                    setUnderWay(null);
                    setText(element('spawn-problem'), message);
                    editor.focus();
                } else {
                    toast(`The spawn that was cancelled: ${message}`, true);
                }
            },
        );
    });
}

/** @param {Page} page */
export function startSpawn(page) {
    const {store, world} = page;
    const dialog = find('spawn-dialog', HTMLDialogElement);
    const editor = find('spawn-json', HTMLTextAreaElement);
    const problem = element('spawn-problem');
    const opener = button('spawn', () => {
        setText(problem, '');
        dialog.showModal();
    });
    opener.hidden = world.replay;
    store.watch(['readOnly'], ({readOnly}) => (opener.disabled = readOnly));

    const presets = Object.entries(PRESETS).map(([name, entity]) => {
        const preset = make('button', '', name);
        preset.setAttribute('type', 'button');
        preset.addEventListener('click', () => {
            editor.value = asText(entity);
            presets.forEach(each => each.setAttribute('aria-pressed', String(each === preset)));
        });
        return preset;
    });
    element('presets').append(...presets);
    presets[0].click();
    startSubmitting(page, dialog, editor);
}
