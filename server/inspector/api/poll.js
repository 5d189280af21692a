// Repeats a request with one in flight at most, so a slow link or server just sees fewer of them.

import {ApiError} from './client.js';

export const RETRY_MS = 1000;

/** @param {number} ms @returns {Promise<void>} */
export const sleep = ms => new Promise(resolve => setTimeout(resolve, ms));

/**
 * A failed request is shown by the link's state and tried again. Anything else is our bug.
 * @param {unknown} error
 */
export function tolerateApiError(error) {
    if (!(error instanceof ApiError)) {
        reportError(error);
    }
}

/**
 * Runs the task while the tab can be seen. Returns a function that asks for a run at once.
 * @param {number | (() => number)} periodMs @param {() => Promise<void>} task
 */
export function poll(periodMs, task) {
    let hurried = false;
    let wake = () => {};
    const hurry = () => {
        hurried = true;
        wake();
    };
    const run = async () => {
        const began = performance.now();
        try {
            await task();
            return (typeof periodMs === 'number' ? periodMs : periodMs()) - (performance.now() - began);
        } catch (error) {
            tolerateApiError(error);
            return RETRY_MS;
        }
    };
    document.addEventListener('visibilitychange', hurry);
    queueMicrotask(async () => {
        for (;;) {
            hurried = false;
            const waitMs = document.hidden ? RETRY_MS : await run();
            await new Promise(resolve => {
                wake = () => resolve(null);
                setTimeout(wake, hurried ? 0 : waitMs);
            });
        }
    });
    return hurry;
}
