// What can be done to the selected entity: following, driving and removing it.

import {follow, followClient} from '../control/navigation.js';
import {clientOf} from '../control/selection.js';
import {canBeSeen} from '../control/sight.js';
import {whileBusy} from './busy.js';
import {element, find, setText, singleButton} from './dom.js';
import {attempt, toast} from './toast.js';
/** @import {Entity} from '../api/types.js' */
/** @import {Page} from '../control/page.js' */
/** @import {State} from '../control/store.js' */

/** @param {State} state */
const followsSelection = ({selected, followed, selectedClient, followedClient}) =>
    selectedClient ? selectedClient === followedClient : selected !== null && selected === followed;

/** @param {Page} page */
async function toggleFollowing(page) {
    const {selected, selectedClient} = page.store.state;
    if (followsSelection(page.store.state)) {
        page.store.stopFollowing();
    } else if (selectedClient) {
        await followClient(page, selectedClient);
    } else if (selected) {
        await follow(page, selected);
    }
}

/** @param {Page} page */
async function toggleDriving(page) {
    const {store} = page;
    const id = store.state.selected;
    if (!id || store.state.driven === id) {
        store.set({driven: null});
        return;
    }
    if (clientOf(store.state, id)) {
        toast('A client controls this entity, and its inputs come first.');
    }
    await follow(page, id);
    store.set({driven: id});
    page.stage.canvas.focus();
}

/** @param {string} question @returns {Promise<boolean>} */
function confirmRemoval(question) {
    const dialog = find('remove-dialog', HTMLDialogElement);
    setText(element('remove-question'), question);
    dialog.returnValue = '';
    dialog.showModal();
    return new Promise(resolve =>
        dialog.addEventListener('close', () => resolve(dialog.returnValue === 'remove'), {once: true}),
    );
}

/** @param {Page} page @param {HTMLElement} control */
async function remove(page, control) {
    const {api, store, edits} = page;
    const id = store.state.selected;
    let deadline = api.deadline();
    /** @type {Entity | undefined} */
    const entity = id ? await whileBusy(control, () => api.get(`v1/entities/${id}`)) : undefined;
    if (!entity) {
        return;
    }
    const called = `${entity.id} (${entity.name || entity.kind})`;
    if (store.state.followed !== entity.id && !(await whileBusy(control, () => canBeSeen(page, entity)))) {
        throw new RangeError(`entity ${called} is out of view, so it was not removed. Press F to go to it.`);
    }
    const client = clientOf(store.state, entity.id);
    const losses = [
        ...(entity.fields ? ['its game fields'] : []),
        ...(client ? [`its place as the avatar of client ${client}`] : []),
    ];
    if (losses.length > 0) {
        if (
            !(await confirmRemoval(
                `Undo can bring back the body of entity ${called}, but not ${losses.join(' or ')}.`,
            ))
        ) {
            return;
        }
        deadline = api.deadline();
    }
    await whileBusy(control, async () => {
        await edits.remove(entity, deadline);
        store.forget(entity.id);
        toast(`Removed entity ${called}. Ctrl+Z brings it back.`);
        page.refresh();
    });
}

/**
 * Returns a function that enables the buttons that suit an entity.
 * @param {Page} page
 */
export function startEntityActions(page) {
    const {store, world} = page;
    const follows = singleButton('follow', () => attempt(() => toggleFollowing(page)));
    const drives = singleButton('drive', () => attempt(() => toggleDriving(page)));
    const removes = singleButton('remove', () => attempt(() => remove(page, removes)));
    drives.hidden = removes.hidden = world.replay;
    store.watch(['selected', 'followed', 'selectedClient', 'followedClient', 'driven'], state => {
        const {selected, selectedClient, followed, driven} = state;
        follows.disabled = !selected && !selectedClient;
        follows.setAttribute('aria-pressed', String(followsSelection(state)));
        drives.setAttribute('aria-pressed', String(selected !== null && selected === driven));
        if (driven && driven !== followed) {
            store.set({driven: null});
        }
    });
    return (/** @type {Entity | null} */ entity) => {
        removes.disabled = !entity || store.state.readOnly;
        drives.disabled = removes.disabled || !(entity?.character || entity?.motion === 'dynamic');
    };
}
