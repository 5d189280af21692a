// Keeps the stage supplied with the bodies, voxel edits and sessions around the camera.

import {ApiError, hasStatus} from '../api/client.js';
import {poll} from '../api/poll.js';
import {decodeFrame} from '../scene/frame.js';
import {formatPosition} from '../space/position.js';
import {toast} from '../ui/toast.js';
import {loseEntity} from './selection.js';
/** @import {Query} from '../api/client.js' */
/** @import {Session, View} from '../api/types.js' */
/** @import {Page} from './page.js' */

const RUNNING_PERIOD_MS = 50;
const PAUSED_PERIOD_MS = 300;
const SESSIONS_PERIOD_MS = 500;
// However slow the machine, decoding views leaves it three quarters of its time for drawing and the user.
const REST_FACTOR = 4;

/** @param {Page} page @param {string | null} followed @returns {Query} */
function viewQuery({store: {state}, stage: {camera}}, followed) {
    /** @type {Query} */
    const around = followed ? {follow: followed} : {near: String(formatPosition(camera.target))};
    return {...around, radius: Math.round(Math.max(1024, camera.distance * 8)), limit: state.limit};
}

/**
 * Null if the entity that it follows is not there.
 * @param {Page} page @param {string | null} followed @returns {Promise<View | null>}
 */
async function fetchAround(page, followed) {
    try {
        return await page.api.get('v1/view', viewQuery(page, followed));
    } catch (error) {
        if (followed && hasStatus(error, 404)) {
            return null;
        }
        if (error instanceof ApiError && page.store.state.link === 'online') {
            toast(`The view is not up to date: ${error.message}`, true);
        }
        throw error;
    }
}

/**
 * In a recording, an entity that is gone is looked for again whenever the world is in another state.
 * @param {Page} page
 */
async function fetchView(page) {
    const {store, world} = page;
    const {followed, absent, hash} = store.state;
    if (followed && followed === absent) {
        const here = await fetchAround(page, null);
        if (here?.hash === hash) {
            return here;
        }
    }
    const view = await fetchAround(page, followed);
    if (!view && followed && !world.replay) {
        loseEntity(store, followed);
    }
    store.set({absent: view ? null : followed});
    return view ?? fetchAround(page, null);
}

/** @param {Page} page */
function pollSessions({api, store}) {
    return poll(SESSIONS_PERIOD_MS, async () => {
        /** @type {{items: Session[]}} */
        const {items} = await api.get('v1/sessions');
        if (JSON.stringify(items) !== JSON.stringify(store.state.sessions)) {
            store.set({sessions: items});
        }
    });
}

/**
 * Returns the page's `refresh`.
 * @param {Page} page @returns {() => Promise<void>}
 */
export function startFeed(page) {
    const {store, stage} = page;
    let decodeMs = 0;
    let answered = '';
    /** @type {(() => void)[]} */
    const waitingForView = [];
    const wanted = () => JSON.stringify(viewQuery(page, store.state.followed));
    const isStale = () => answered !== wanted();
    const period = () =>
        Math.max(
            store.state.paused && !isStale() ? PAUSED_PERIOD_MS : RUNNING_PERIOD_MS,
            decodeMs * REST_FACTOR,
        );

    const hurryView = poll(period, async () => {
        const asked = wanted();
        const view = await fetchView(page);
        if (!view) {
            return;
        }
        const began = performance.now();
        if (stage.playback.add(decodeFrame(view), view.paused, began) || !stage.shown) {
            stage.redraw();
        }
        decodeMs = performance.now() - began;
        store.set({tick: view.tick, hash: view.hash, paused: view.paused});
        waitingForView.splice(0).forEach(wake => wake());
        if (await stage.terrain.listEdits(view.edits, stage.camera.target)) {
            stage.redraw();
        }
        answered = waitingForView.length > 0 ? '' : asked;
        stage.setViewStale(isStale());
    });
    stage.afterDraw.push(() => stage.setViewStale(isStale()));

    const hurrySessions = pollSessions(page);
    store.watch(['followed', 'limit'], hurryView);
    store.watch(['absent'], hurrySessions);
    return () => {
        answered = '';
        stage.setViewStale(true);
        hurryView();
        hurrySessions();
        return new Promise(resolve => waitingForView.push(resolve));
    };
}
