// The world's settings, the kinds of body in view, and the game's own fields.

import {poll} from '../api/poll.js';
import {follow} from '../control/navigation.js';
import {element, fillRows, find} from './dom.js';
import {formatCount, rowsOf} from './format.js';
import {attempt} from './toast.js';
/** @import {Page} from '../control/page.js' */

const PERIOD_MS = 500;

/**
 * Choosing a kind again goes on to its next entity.
 * @param {Page} page @param {string} kind
 */
function visitKind(page, kind) {
    const ids = (page.stage.playback.newest?.bodies ?? [])
        .filter(body => body.kind === kind)
        .map(body => body.id);
    const inOrder = [...ids].sort((a, b) => Number(BigInt(a) - BigInt(b)));
    const current = inOrder.indexOf(page.store.state.selected ?? '');
    const id = current < 0 ? ids[0] : inOrder[(current + 1) % ids.length];
    if (id) {
        attempt(() => follow(page, id));
    }
}

/** @param {Page} page */
function showKinds(page) {
    /** @type {Map<string, number>} */
    const counts = new Map();
    page.stage.playback.newest?.bodies.forEach(({kind}) => counts.set(kind, (counts.get(kind) ?? 0) + 1));
    const rows = [...counts]
        .sort(([a], [b]) => a.localeCompare(b))
        .map(([kind, count]) => ({
            key: kind,
            cells: [kind, formatCount(count)],
            colour: page.palette.kind(kind),
        }));
    fillRows(element('kinds'), rows, kind => visitKind(page, kind));
    element('no-kinds').hidden = rows.length > 0;
}

/** @param {Page} page */
export function startWorldPanel(page) {
    const {api, store, world} = page;
    const {radius, offsets, columns} = world.window;
    const sides = radius?.filter((_, axis) => !columns || axis !== 1).map(each => 2 * each + 1);
    fillRows(
        element('settings'),
        rowsOf({
            origin: world.origin,
            terrain: world.terrain.type,
            seed: world.seed,
            'tick rate': `${world.tick_rate} Hz`,
            window: `${sides?.join(' × ') ?? offsets?.length} ${columns ? 'columns' : 'chunks'}`,
            game: world.game,
        }),
    );
    const limit = find('limit', HTMLSelectElement);
    limit.value = String(store.state.limit);
    limit.addEventListener('change', () => store.set({limit: Number(limit.value)}));
    element('world-game').hidden = !world.game;

    const hurry = poll(PERIOD_MS, async () => {
        showKinds(page);
        if (world.game && !element('world-panel').hidden) {
            /** @type {{fields: object}} */
            const {fields} = await api.get('v1/game');
            fillRows(element('world-fields'), rowsOf(fields));
        }
    });
    store.watch(['hash'], ({paused}) => paused && hurry());
    element('world-panel').addEventListener('shown', hurry);
}
