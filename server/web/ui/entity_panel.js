// The selected entity: its state, its game fields, and what can be done to it.

import {hasStatus} from '../api/client.js';
import {poll} from '../api/poll.js';
import {follow} from '../control/navigation.js';
import {clientColour} from '../scene/palette.js';
import {formatPosition, inChunk} from '../space/position.js';
import {length} from '../space/vector.js';
import {button, element, fillRows, setText} from './dom.js';
import {rowsOf} from './format.js';
import {showTab} from './tabs.js';
import {attempt, toast} from './toast.js';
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
    const client = store.state.sessions.find(session => session.entity === id)?.id;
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

/** @param {Page} page @param {string} id */
async function drive(page, id) {
    if (page.store.state.sessions.some(session => session.entity === id)) {
        toast('A client controls this entity, and its inputs come first.');
    }
    await follow(page, id);
    page.store.set({driven: id});
    page.stage.canvas.focus();
}

/**
 * Returns a function that enables the buttons that suit an entity.
 * @param {Page} page
 */
function startActions(page) {
    const {api, store, world} = page;
    /** @param {string} name @param {(id: string) => Promise<void>} act */
    const action = (name, act) =>
        button(name, () => attempt(async () => store.state.selected && act(store.state.selected)));
    const follows = action('follow', async id =>
        store.state.followed === id ? store.set({followed: null, driven: null}) : follow(page, id),
    );
    const drives = action('drive', async id =>
        store.state.driven === id ? store.set({driven: null}) : drive(page, id),
    );
    const removes = action('remove', async id => {
        store.forget(id);
        await api.delete(`v1/entities/${id}`);
        toast(`Removed entity ${id}.`);
        page.refresh();
    });
    drives.hidden = removes.hidden = world.replay;
    store.watch(['selected', 'followed', 'driven'], ({selected, followed, driven}) => {
        follows.setAttribute('aria-pressed', String(selected !== null && selected === followed));
        drives.setAttribute('aria-pressed', String(selected !== null && selected === driven));
        if (driven && driven !== followed) {
            store.set({driven: null});
        }
    });
    return (/** @type {Entity | null} */ entity) => {
        follows.disabled = !entity;
        removes.disabled = !entity || store.state.readOnly;
        drives.disabled = removes.disabled || !(entity?.character || entity?.motion === 'dynamic');
    };
}

/** @param {Page} page */
export function startEntityPanel(page) {
    const {api, store} = page;
    const enableActions = startActions(page);
    const show = (/** @type {Entity | null} */ entity) => {
        enableActions(entity);
        element('entity').hidden = !entity;
        element('no-entity').hidden = store.state.selected !== null;
        if (entity) {
            showEntity(page, entity);
        }
    };
    const hurry = poll(PERIOD_MS, async () => {
        const id = store.state.selected;
        /** @type {Entity | null} */
        const entity =
            id === null
                ? null
                : await api.get(`v1/entities/${id}`).catch(error => {
                      if (!hasStatus(error, 404)) {
                          throw error;
                      }
                      if (store.state.selected === id) {
                          toast(`Entity ${id} is gone.`);
                      }
                      store.forget(id);
                  });
        if (entity && id === store.state.selected) {
            show(entity);
        }
    });
    store.watch(['selected'], ({selected}) => {
        show(null);
        if (selected) {
            showTab('entity');
            hurry();
        }
    });
}
