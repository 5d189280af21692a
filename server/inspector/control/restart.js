// Reloads the page when another server answers, since nothing that it knows need hold for that one.
// If the world has the same settings, as after a crash, the user is put back where they were.

import {recall, remember} from '../api/tab_storage.js';
import {formatPosition, parsePosition} from '../space/position.js';
import {shownTab, showTab} from '../ui/tabs.js';
/** @import {World} from '../api/types.js' */
/** @import {Page} from './page.js' */

const settingsOf = (/** @type {World} */ world) => JSON.stringify({...world, kinds: null});

/** @param {Page} page */
export function reloadWhenReplaced({api, world, store, stage: {camera}}) {
    api.onReplaced = () => {
        const {chunks, slabs, windows, plainFloats, panels, limit, followedClient, selectedClient} =
            store.state;
        const {yaw, pitch, distance} = camera;
        const place = {
            settings: settingsOf(world),
            camera: {yaw, pitch, distance, target: formatPosition(camera.target)},
            state: {chunks, slabs, windows, plainFloats, panels, limit, followedClient, selectedClient},
            tab: shownTab(),
        };
        remember('place', JSON.stringify(place));
        location.reload();
    };
}

/**
 * Returns whether there was a place to go back to.
 * @param {Page} page
 */
export function returnToPlace({world, store, stage: {camera}}) {
    const place = JSON.parse(recall('place') ?? 'null');
    remember('place', null);
    if (place) {
        showTab(place.tab);
    }
    if (place?.settings !== settingsOf(world)) {
        return false;
    }
    Object.assign(camera, place.camera, {target: parsePosition(place.camera.target)});
    store.set(place.state);
    return true;
}
