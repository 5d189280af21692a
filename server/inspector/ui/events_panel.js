// The game's events, newest first and a page at a time. Choosing one goes to its tick and to what it names.

import {hasStatus} from '../api/client.js';
import {EventLog} from '../control/event_log.js';
import {follow, followClient, jumpTo} from '../control/navigation.js';
import {parsePosition} from '../space/position.js';
import {button, element, find, make, setText} from './dom.js';
import {abridge, formatCount} from './format.js';
import {showTab} from './tabs.js';
import {attempt, toast} from './toast.js';
/** @import {GameEvent} from '../control/event_log.js' */
/** @import {Page} from '../control/page.js' */

const PAGE_EVENTS = 200;
const BATCH_MS = 100;

/**
 * Gives the function that goes to what an event's data names, if it names anything.
 * @param {Page} page @param {string} data
 */
function subjectOf(page, data) {
    const client = /"(?:player|client)(?:_id)?":\s*"?(\d+)/.exec(data)?.[1];
    const entity = /"entity(?:_id)?":\s*"?(\d+)/.exec(data)?.[1];
    const position = /"position":\s*\[([^\]]*)\]/.exec(data)?.[1].match(/[^\s",]+/g);
    if (position?.length === 3) {
        return async () => jumpTo(page, parsePosition(position));
    }
    return client ? () => followClient(page, client) : entity ? () => follow(page, entity) : null;
}

/** @param {Page} page @param {number} tick @param {string} data */
async function visit(page, tick, data) {
    const {store, transport, world} = page;
    const goToSubject = subjectOf(page, data);
    if (world.replay) {
        const mayBeMissing = (/** @type {unknown} */ error) => hasStatus(error, 404) || Promise.reject(error);
        // What it names may have died on that tick, so the camera goes to it on the tick before as well.
        const before = goToSubject && tick > (store.state.replay?.first_tick ?? tick) ? [tick - 1] : [];
        for (const each of [...before, tick]) {
            if (!(await transport.pauseAt(each))) {
                return;
            }
            await goToSubject?.().catch(mayBeMissing);
            showTab('events');
        }
    } else if (goToSubject) {
        await goToSubject();
        showTab('events');
    } else {
        toast(
            'That event names no player, entity or position. In a recording, choosing it goes to its tick.',
        );
    }
}

class EventsPanel {
    /** The page is the newest up to an id, or the oldest from one. @type {{upTo: bigint | null} | {from: bigint}} */
    #anchor = {upTo: null};
    /** @type {Map<GameEvent, HTMLElement>} */
    #items = new Map();
    #drawPending = false;
    #filter = find('event-filter', HTMLInputElement);
    #page;
    #log;

    /** @param {Page} page */
    constructor(page) {
        this.#page = page;
        this.#log = new EventLog(page.api, !page.world.replay);
        this.#log.onChange = () => this.#drawSoon();
        const panel = element('events-panel');
        element('event-tools').hidden = false;
        this.#filter.addEventListener('input', () => {
            this.#log.filter(this.#filter.value);
            this.#turnTo({upTo: null});
        });
        button('events-newest', () => this.#showNewest());
        button('events-newer', () => this.#showNewer());
        button('events-older', () => this.#showOlder());
        button('events-more', () => this.#showOlder());
        button('events-oldest', () => this.#showOldest());
        page.store.watch(['tick', 'replay'], () => page.world.replay && !panel.hidden && this.#drawSoon());
        // A long history is work for the server, so it is read only for someone who looks.
        if (panel.hidden) {
            panel.addEventListener('shown', () => this.#log.readNewest(), {once: true});
        } else {
            this.#log.readNewest();
        }
        panel.addEventListener('shown', () => this.#drawSoon());
    }

    #showNewest() {
        if (this.#log.hasNewer) {
            this.#log.readNewest();
        }
        this.#turnTo({upTo: null});
    }

    #showNewer() {
        const {matches, hasNewer} = this.#log;
        const {end} = this.#range();
        const last = matches[end - 1]?.id ?? 0n;
        if (end === matches.length && hasNewer) {
            this.#log.readAfter(last);
        }
        this.#turnTo(end + PAGE_EVENTS >= matches.length && !hasNewer ? {upTo: null} : {from: last + 1n});
    }

    #showOlder() {
        const {start} = this.#range();
        const first = this.#log.matches[start]?.id;
        if (first !== undefined) {
            if (start === 0) {
                this.#log.readBefore(first);
            }
            this.#turnTo({upTo: first - 1n});
        }
    }

    #showOldest() {
        if (this.#log.hasOlder) {
            this.#log.readAfter(0n);
        }
        this.#turnTo({from: 0n});
        element('events-end').scrollIntoView({block: 'end'});
    }

    /** @param {{upTo: bigint | null} | {from: bigint}} anchor */
    #turnTo(anchor) {
        this.#anchor = anchor;
        this.#draw();
        element('events-panel').scrollTop = 0;
    }

    /** The page's part of the matches. */
    #range() {
        const {matches} = this.#log;
        const anchor = this.#anchor;
        const countBelow = (/** @type {bigint} */ id) => {
            const index = matches.findIndex(event => event.id >= id);
            return index < 0 ? matches.length : index;
        };
        if ('from' in anchor) {
            const start = countBelow(anchor.from);
            return {start, end: Math.min(start + PAGE_EVENTS, matches.length)};
        }
        const end = anchor.upTo === null ? matches.length : countBelow(anchor.upTo + 1n);
        return {start: Math.max(end - PAGE_EVENTS, 0), end};
    }

    #drawSoon() {
        if (!this.#drawPending) {
            this.#drawPending = true;
            setTimeout(() => {
                this.#drawPending = false;
                this.#draw();
            }, BATCH_MS);
        }
    }

    /** @param {GameEvent} event */
    #makeItem(event) {
        const {tick} = event;
        if (tick === null) {
            return make('li', 'hint', event.name);
        }
        const heading = make(
            'button',
            '',
            make('bdi', '', event.name),
            make('span', '', `tick ${formatCount(tick)}`),
        );
        const item = make('li', '', heading, make('code', '', abridge(event.data)));
        item.addEventListener('click', ({target}) => {
            // Dragging over the data selects it, to be copied.
            if (heading.contains(/** @type {Node} */ (target)) || getSelection()?.isCollapsed !== false) {
                attempt(() => visit(this.#page, tick, event.data));
            }
        });
        return item;
    }

    /** Items stay in place, so that scrolling, a selection and a click in progress survive. */
    #draw() {
        const {world, store} = this.#page;
        const {start, end} = this.#range();
        const shown = this.#log.matches.slice(start, end).reverse();
        const items = new Map(shown.map(event => [event, this.#items.get(event) ?? this.#makeItem(event)]));
        this.#items.forEach((item, event) => items.has(event) || item.remove());
        this.#items = items;
        const list = element('events');
        [...items].forEach(([event, item], index) => {
            item.classList.toggle('future', world.replay && (event.tick ?? 0) > store.state.tick);
            if (list.children[index] !== item) {
                list.insertBefore(item, list.children[index] ?? null);
            }
        });
        this.#describe(start, end);
    }

    /** @param {number} start @param {number} end */
    #describe(start, end) {
        const {matches, hasOlder, hasNewer} = this.#log;
        const [older, newer] = [start > 0 || hasOlder, end < matches.length || hasNewer];
        for (const [name, possible] of Object.entries({newest: newer, newer, older, oldest: older})) {
            find(`events-${name}`, HTMLButtonElement).disabled = !possible;
        }
        element('events-more').hidden = !older;
        const total = `${formatCount(matches.length)}${hasOlder || hasNewer ? '+' : ''}`;
        setText(
            element('events-range'),
            end > start ? `${formatCount(start + 1)}–${formatCount(end)} of ${total}` : '',
        );
        const check = this.#page.store.state.replay?.check;
        const note =
            check?.state === 'running'
                ? `The recording has been read to tick ${formatCount(check.tick)}, and more may come.`
                : matches.length === 0 &&
                  (this.#filter.value.trim() ? 'No event matches.' : 'The game has reported nothing yet.');
        element('no-events').hidden = !note;
        setText(element('no-events'), note || '');
    }
}

/** @param {Page} page */
export function startEventsPanel(page) {
    if (page.world.game) {
        new EventsPanel(page);
    } else {
        element('no-events').textContent = 'Events come from a game, and this world has none.';
    }
}
