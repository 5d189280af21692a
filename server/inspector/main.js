// Starts the inspector: gets a token, asks what world this is, and sets each part of the page going.

import {Api, hasStatus} from './api/client.js';
import {RETRY_MS, sleep, tolerateApiError} from './api/poll.js';
import {Edits} from './control/edits.js';
import {startFeed} from './control/feed.js';
import {startKeyboard} from './control/keyboard.js';
import {goHome} from './control/navigation.js';
import {startPointer} from './control/pointer.js';
import {reloadWhenReplaced, returnToPlace} from './control/restart.js';
import {trackClients} from './control/selection.js';
import {Stage} from './control/stage.js';
import {Store} from './control/store.js';
import {Transport} from './control/transport.js';
import {Palette} from './scene/palette.js';
import {element, find} from './ui/dom.js';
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
 * With another token, the role may be different.
 * @param {Page} page
 */
function watchReconnections({api, store, refresh}) {
    store.watch(['link'], async ({link}) => {
        if (link === 'online') {
            await introduce(api, store);
            refresh();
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
    const page = /** @type {Page} */ ({
        api,
        world,
        palette,
        store,
        stage,
        edits: new Edits(api),
        refresh: async () => {},
    });
    page.transport = new Transport(page, element('transport'));
    if (!returnToPlace(page)) {
        await goHome(page).catch(tolerateApiError);
    }
    stage.camera.ease(Infinity);
    page.refresh = startFeed(page);

    if (world.replay) {
        new Timeline(page);
    }
    new ChunkMapView(page);
    const parts = [
        reloadWhenReplaced,
        trackClients,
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
