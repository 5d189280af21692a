// Short messages over the view, and the way that a user's action reports its failure.

import {ApiError} from '../api/client.js';
import {element, make} from './dom.js';

const SHOWN_MS = 6000;
const MAX_SHOWN = 3;

/** @param {string} text @param {boolean} [failure] */
export function toast(text, failure = false) {
    const list = element('toasts');
    const message = make('p', failure ? 'toast failure' : 'toast', text);
    [...list.children]
        .filter((old, i, all) => old.textContent === text || i <= all.length - MAX_SHOWN)
        .forEach(old => old.remove());
    list.append(message);
    setTimeout(() => message.remove(), SHOWN_MS);
}

/**
 * Runs what the user asked for, and tells them of a refusal or of bad input.
 * @param {() => Promise<unknown>} action @param {(message: string) => void} [show]
 */
export function attempt(action, show = message => toast(message, true)) {
    action().catch(error => {
        if (error instanceof ApiError || error instanceof RangeError) {
            show(error.message[0].toUpperCase() + error.message.slice(1));
        } else {
            reportError(error);
        }
    });
}
