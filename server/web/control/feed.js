// Keeps the stage supplied with the bodies, voxel edits and sessions around the camera.

import {ApiError, hasStatus} from '../api/client.js';
import {poll} from '../api/poll.js';
import {decodeFrame} from '../scene/frame.js';
import {formatPosition} from '../space/position.js';
import {toast} from '../ui/toast.js';
/** @import {Query} from '../api/client.js' */
/** @import {Session, View} from '../api/types.js' */
/** @import {Page} from './page.js' */

const RUNNING_PERIOD_MS = 50;
const PAUSED_PERIOD_MS = 300;
const SESSIONS_PERIOD_MS = 500;
// However slow the machine, decoding views leaves it three quarters of its time for drawing and the user.
const REST_FACTOR = 4;

/** @param {Page} page @returns {Query} */
function wantedView({store: {state}, stage: {camera}}) {
    /** @type {Query} */
    const around = state.followed ? {follow: state.followed} : {near: String(formatPosition(camera.target))};
    return {...around, radius: Math.round(Math.max(1024, camera.distance * 8)), limit: state.limit};
}

/** @param {Page} page @param {Query} query @returns {Promise<View | null>} */
async function fetchView({api, store}, query) {
    try {
        return await api.get('v1/view', query);
    } catch (error) {
        if (!query.follow || !hasStatus(error, 404)) {
            if (error instanceof ApiError && store.state.link === 'online') {
                toast(`The view is not up to date: ${error.message}`, true);
            }
            throw error;
        }
        if (store.state.followed === query.follow) {
            toast(`Entity ${query.follow} is gone.`);
        }
        store.forget(String(query.follow));
        return null;
    }
}

/**
 * Returns a function that asks for everything again at once.
 * @param {Page} page
 */
export function startFeed(page) {
    const {api, store, stage} = page;
    let decodeMs = 0;
    let answered = '';
    const isStale = () => answered !== JSON.stringify(wantedView(page));
    const period = () =>
        Math.max(
            store.state.paused && !isStale() ? PAUSED_PERIOD_MS : RUNNING_PERIOD_MS,
            decodeMs * REST_FACTOR,
        );

    const hurryView = poll(period, async () => {
        const query = wantedView(page);
        const view = await fetchView(page, query);
        if (!view) {
            return;
        }
        const began = performance.now();
        if (stage.playback.add(decodeFrame(view), view.paused, began) || !stage.shown) {
            stage.redraw();
        }
        decodeMs = performance.now() - began;
        if (await stage.terrain.listEdits(view.edits, stage.camera.target)) {
            stage.redraw();
        }
        answered = JSON.stringify(query);
        stage.setViewStale(isStale());
        store.set({tick: view.tick, paused: view.paused});
    });
    stage.afterDraw.push(() => stage.setViewStale(isStale()));

    const hurrySessions = poll(SESSIONS_PERIOD_MS, async () => {
        /** @type {{items: Session[]}} */
        const {items} = await api.get('v1/sessions');
        if (JSON.stringify(items) !== JSON.stringify(store.state.sessions)) {
            store.set({sessions: items});
        }
    });
    store.watch(['followed', 'limit'], hurryView);
    return () => {
        hurryView();
        hurrySessions();
    };
}
