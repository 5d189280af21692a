// The selected entity or client: its state, its game fields and its player's.

import {hasStatus} from '../api/client.js';
import {poll} from '../api/poll.js';
import {clientOf, loseEntity, sessionOf} from '../control/selection.js';
import {clientColour} from '../scene/palette.js';
import {formatPosition, inChunk} from '../space/position.js';
import {length} from '../space/vector.js';
import {element, fillRows, setText} from './dom.js';
import {startEntityActions} from './entity_actions.js';
import {rowsOf} from './format.js';
/** @import {Entity} from '../api/types.js' */
/** @import {Page} from '../control/page.js' */

const PERIOD_MS = 250;

/** @param {number[]} vector */
const rounded = vector => vector.map(value => Number(value.toFixed(2)));

/** @param {Page} page @param {Entity} entity */
function showEntity({palette, store}, entity) {
    const {id, name, kind, chunk, slab, asleep, fields, ...exact} = entity;
    const {local, rotation, velocity, angular_velocity: spin} = exact;
    const [x, y, z] = formatPosition(inChunk(chunk, local), 3);
    const client = clientOf(store.state, id);
    setText(element('entity-name'), name || kind);
    setText(
        element('entity-summary'),
        [`#${id}`, kind, asleep ? 'asleep' : entity.motion, ...(client ? [`client ${client}`] : [])].join(
            ' · ',
        ),
    );
    element('entity-swatch').style.background = client ? clientColour(client) : palette.kind(kind);
    const state = {
        ...{x, y, z, chunk, slab},
        speed: `${length(velocity).toFixed(2)} m/s`,
        velocity: rounded(velocity),
        rotation: rounded(rotation),
        spin: rounded(spin),
    };
    fillRows(element('entity-state'), rowsOf(state));
    fillRows(element('entity-fields'), rowsOf(fields ?? {}));
    fillRows(element('entity-properties'), rowsOf(exact));
    element('entity-game').hidden = !fields;
}

/**
 * For a client that has no avatar, or an entity that a recording lacks at this tick.
 * @param {Page} page
 */
function showAbsence({store: {state}}) {
    const {selected, selectedClient: client} = state;
    const absence = client && sessionOf(state, client) ? 'has no avatar' : 'is not in the world';
    setText(element('entity-name'), client ? `Client ${client}` : `Entity ${selected}`);
    setText(element('entity-summary'), `${absence} at this tick`);
    element('entity-swatch').style.background = client ? clientColour(client) : 'var(--raised)';
    element('entity-game').hidden = true;
}

/**
 * Returns a function that reads the selected entity, or gives null without one.
 * @param {Page} page
 */
function entityReader({api, store, world}) {
    let missing = '';
    return async () => {
        const {selected: id, hash} = store.state;
        try {
            return id && missing !== `${id} ${hash}`
                ? /** @type {Entity} */ (await api.get(`v1/entities/${id}`))
                : null;
        } catch (error) {
            if (!id || !hasStatus(error, 404)) {
                throw error;
            }
            missing = `${id} ${hash}`;
            if (!world.replay) {
                loseEntity(store, id);
            }
            return null;
        }
    };
}

/** @param {Page} page */
export function startEntityPanel(page) {
    const {api, store, world} = page;
    const enableActions = startEntityActions(page);
    const readEntity = entityReader(page);
    const hurry = poll(PERIOD_MS, async () => {
        const {selected, selectedClient: client} = store.state;
        /** @type {[Entity | null, {fields: object} | null]} */
        const [entity, player] = await Promise.all([
            readEntity(),
            client && world.game ? api.get(`v1/players/${client}`) : null,
        ]);
        if (
            selected !== store.state.selected ||
            client !== store.state.selectedClient ||
            !(selected || client)
        ) {
            return;
        }
        enableActions(entity);
        element('entity').hidden = false;
        element('entity-body').hidden = element('entity-details').hidden = !entity;
        if (entity) {
            showEntity(page, entity);
        } else {
            showAbsence(page);
        }
        const playerRows = rowsOf(player?.fields ?? {});
        element('player-game').hidden = playerRows.length === 0;
        fillRows(element('player-fields'), playerRows);
    });
    store.watch(['selected', 'selectedClient'], ({selected, selectedClient}) => {
        enableActions(null);
        element('entity').hidden = true;
        element('no-entity').hidden = Boolean(selected || selectedClient);
        hurry();
    });
    store.watch(['hash'], ({paused}) => paused && hurry());
}
