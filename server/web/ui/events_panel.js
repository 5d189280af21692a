// The game's newest events.

import {followEvents} from '../api/events.js';
import {element, make} from './dom.js';
import {abridge, formatCount} from './format.js';
/** @import {Page} from '../control/page.js' */

const MAX_EVENTS = 200;
const BATCH_MS = 100;

/** @param {string} type @param {string} json */
function describe(type, json) {
    const event = JSON.parse(json);
    if (type === 'gap') {
        return make('li', 'hint', `Events ${event.first} to ${event.last} are no longer kept.`);
    }
    // The data is cut from the text, since parsing would round a game's 64-bit numbers.
    const data = /,"data":(.*)}$/s.exec(json)?.[1] ?? '';
    return make(
        'li',
        '',
        make('header', '', make('bdi', '', event.name), make('span', '', `tick ${formatCount(event.tick)}`)),
        make('code', '', abridge(data)),
    );
}

/** @param {Page} page */
export function startEventsPanel({api, world}) {
    const note = element('no-events');
    if (!world.game) {
        note.textContent = 'Events come from a game, and this world has none.';
        return;
    }
    /** @type {[string, string][]} */
    let waiting = [];
    const show = () => {
        const list = element('events');
        list.prepend(
            ...waiting
                .slice(-MAX_EVENTS)
                .map(([type, json]) => describe(type, json))
                .reverse(),
        );
        [...list.children].slice(MAX_EVENTS).forEach(old => old.remove());
        note.hidden = true;
        waiting = [];
    };
    void followEvents(api, (type, json) => {
        if (waiting.push([type, json]) === 1) {
            setTimeout(show, BATCH_MS);
        }
    });
}
