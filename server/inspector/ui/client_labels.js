// Short labels for clients, whose ids may have 20 digits.

/** @import {Session} from '../api/types.js' */

const TAIL_DIGITS = 4;

/** @param {string} id @param {number} head @param {number} tail */
const shorten = (id, head, tail) =>
    id.length > head + tail + 2 ? `${id.slice(0, head)}…${id.slice(-tail)}` : id;

/** @type {WeakMap<Session[], (id: string) => string>} */
const known = new WeakMap();

/**
 * Gives the function that keeps the fewest first and last digits which tell all of them apart.
 * @param {Session[]} sessions
 */
export function clientLabels(sessions) {
    for (let extra = 0; !known.has(sessions); extra++) {
        for (let head = extra; head >= 0 && !known.has(sessions); head--) {
            const label = (/** @type {string} */ id) => shorten(id, head, TAIL_DIGITS + extra - head);
            if (new Set(sessions.map(({id}) => label(id))).size === sessions.length) {
                known.set(sessions, label);
            }
        }
    }
    return known.get(sessions) ?? String;
}

/**
 * The ids that an id or a label stands for. Dots will do for "…".
 * @param {Session[]} sessions @param {string} text
 */
export function clientsCalled(sessions, text) {
    const [, head, tail] = /^(\d*)(?:…|\.{2,3})(\d+)$/.exec(text) ?? [];
    return sessions
        .map(({id}) => id)
        .filter(id => (tail ? id.startsWith(head) && id.endsWith(tail) : id === text));
}
