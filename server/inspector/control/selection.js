// What is selected and followed. Choosing an avatar chooses its client, whose next avatar then takes its place.

import {showTab} from '../ui/tabs.js';
import {toast} from '../ui/toast.js';
/** @import {State, Store} from './store.js' */

/** @param {State} state @param {string | null} entity */
export const clientOf = ({sessions}, entity) =>
    (entity && sessions.find(session => session.entity === entity)?.id) ?? null;

/** @param {State} state @param {string | null} client */
export const sessionOf = ({sessions}, client) => sessions.find(session => session.id === client);

/** @param {Store} store @param {string | null} id */
export function select(store, id) {
    store.set({selected: id, selectedClient: clientOf(store.state, id)});
    if (id) {
        showTab('entity');
    }
}

/**
 * For an entity that a live world no longer has.
 * @param {Store} store @param {string} id
 */
export function loseEntity(store, id) {
    const {selected, selectedClient, followed, followedClient} = store.state;
    if ((selected === id && !selectedClient) || (followed === id && !followedClient)) {
        toast(`Entity ${id} is gone.`);
    }
    store.forget(id);
}

/** @param {{store: Store}} page */
export function trackClients({store}) {
    store.watch(['sessions', 'selectedClient', 'followedClient'], state => {
        const selectedClient = state.selectedClient ?? clientOf(state, state.selected);
        const followedClient = state.followedClient ?? clientOf(state, state.followed);
        const watched = sessionOf(state, followedClient);
        store.set({
            selectedClient,
            followedClient,
            selected: selectedClient ? (sessionOf(state, selectedClient)?.entity ?? null) : state.selected,
            followed: followedClient ? (watched?.entity ?? watched?.viewpoint ?? null) : state.followed,
        });
    });
}
