// Shows that a control is waiting for the server.

import {SILENCE_MS} from '../api/watchdog.js';
import {element} from './dom.js';

let overdue = 0;

/** @param {number} change */
function countOverdue(change) {
    overdue += change;
    element('note-waiting').hidden = overdue === 0;
}

/**
 * Does nothing if the control is busy already.
 * @template T @param {HTMLElement} control @param {() => Promise<T>} action
 */
export async function whileBusy(control, action) {
    if (control.ariaBusy === 'true') {
        return undefined;
    }
    let isOverdue = false;
    const timer = setTimeout(() => {
        isOverdue = true;
        countOverdue(1);
    }, SILENCE_MS);
    control.setAttribute('aria-busy', 'true');
    try {
        return await action();
    } finally {
        control.removeAttribute('aria-busy');
        clearTimeout(timer);
        countOverdue(-isOverdue);
    }
}
