// The dialog that spawns entities where the camera looks.

import {formatPosition, insideWorld, moved, parsePosition} from '../space/position.js';
import {button, element, find, make, setText} from './dom.js';
import {formatCount} from './format.js';
import {attempt, toast} from './toast.js';
/** @import {Entity, RayHit} from '../api/types.js' */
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
 * The user's text is added to rather than rewritten, so its numbers keep their digits.
 * @param {Page} page @param {string} text
 */
async function withPosition(page, text) {
    let entity;
    try {
        entity = JSON.parse(text);
    } catch (error) {
        throw new RangeError(`that is not JSON: ${error instanceof Error ? error.message : error}`, {
            cause: error,
        });
    }
    if (!text.endsWith('}') || 'position' in entity || 'chunk' in entity) {
        return text;
    }
    const comma = Object.keys(entity).length ? ',' : '';
    return `${text.slice(0, -1)}${comma}"position":${JSON.stringify(formatPosition(await clearSpot(page)))}}`;
}

/** @param {Page} page */
export function startSpawn(page) {
    const {api, store, world} = page;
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

    element('spawn-form').addEventListener('submit', event => {
        event.preventDefault();
        attempt(
            async () => {
                /** @type {Entity | {items: Entity[]}} */
                const answer = await api.post('v1/entities', await withPosition(page, editor.value.trim()));
                dialog.close();
                if ('items' in answer) {
                    toast(`Spawned ${formatCount(answer.items.length)} entities.`);
                } else {
                    store.set({selected: answer.id});
                }
                page.stage.canvas.focus();
                page.refresh();
            },
            message => setText(problem, message),
        );
    });
}
