// Starts the inspector: gets a token, asks what world this is, and sets each part of the page going.

import {Api, hasStatus} from './api/client.js';
import {RETRY_MS, sleep, tolerateApiError} from './api/poll.js';
import {startFeed} from './control/feed.js';
import {startKeyboard} from './control/keyboard.js';
import {goHome} from './control/navigation.js';
import {startPointer} from './control/pointer.js';
import {Stage} from './control/stage.js';
import {Store} from './control/store.js';
import {Palette} from './scene/palette.js';
import {find} from './ui/dom.js';
import {startEntityPanel} from './ui/entity_panel.js';
import {startEventsPanel} from './ui/events_panel.js';
import {startGate} from './ui/gate.js';
import {ChunkMapView} from './ui/map.js';
import {startMonitor} from './ui/monitor.js';
import {startOverlay} from './ui/overlay.js';
import {startSpawn} from './ui/spawn.js';
import {startTabs} from './ui/tabs.js';
import {Timeline} from './ui/timeline.js';
import {toast} from './ui/toast.js';
import {startToolbar} from './ui/toolbar.js';
import {startWorldPanel} from './ui/world_panel.js';
/** @import {World} from './api/types.js' */
/** @import {Page} from './control/page.js' */

/**
 * Learns what the token may do, and what world this is.
 * @param {Api} api @param {Store} store @returns {Promise<World>}
 */
async function introduce(api, store) {
    for (;;) {
        try {
            /** @type {{role: string}} */
            const {role} = await api.get('v1/role');
            store.set({readOnly: role !== 'admin'});
            return await api.get('v1/world');
        } catch (error) {
            tolerateApiError(error);
            if (hasStatus(error, 403)) {
                api.refuseToken(); // it can only mint connect tokens
            } else if (api.hasToken) {
                await sleep(RETRY_MS);
            }
        }
    }
}

/**
 * After a restart or with another token, the role and even the world may be different.
 * @param {Page} page
 */
function watchReconnections({api, store, world, refresh}) {
    const identity = (/** @type {World} */ each) => JSON.stringify({...each, kinds: null});
    store.watch(['link'], async ({link}) => {
        if (link !== 'online' || identity(await introduce(api, store)) === identity(world)) {
            refresh();
        } else {
            location.reload();
        }
    });
}

async function main() {
    const api = new Api();
    const store = new Store();
    startGate(api, store);
    startTabs();
    const world = await introduce(api, store);
    const palette = new Palette(world);
    const stage = new Stage(find('view', HTMLCanvasElement), api, world, palette, store);
    /** @type {Page} */
    const page = {api, world, palette, store, stage, refresh: () => {}};
    await goHome(page).catch(tolerateApiError);
    stage.camera.ease(Infinity);
    page.refresh = startFeed(page);

    if (world.replay) {
        new Timeline(page);
    }
    new ChunkMapView(page);
    const parts = [
        startOverlay,
        startWorldPanel,
        startEntityPanel,
        startEventsPanel,
        startSpawn,
        startMonitor,
        startToolbar,
        startPointer,
        startKeyboard,
        watchReconnections,
    ];
    parts.forEach(start => start(page));
}

addEventListener('error', event => toast(`The inspector has a fault: ${event.message}`, true));
main().catch(reportError);
