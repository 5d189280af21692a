// Holds the game's events that match a filter: as many as fit, and reads any others again when they are wanted.

import {followEvents} from '../api/events.js';
/** @import {Api} from '../api/client.js' */

const MAX_EVENTS = 100000;
const MAX_CHARACTERS = 32e6;

/** @typedef {{id: bigint, tick: number | null, name: string, data: string}} GameEvent A gap has no tick. */

/** @param {string} type @param {string} json @returns {GameEvent} */
function readEvent(type, json) {
    const event = JSON.parse(json);
    if (type === 'gap') {
        const which =
            event.first === event.last
                ? `Event ${event.last} is`
                : `Events ${event.first} to ${event.last} are`;
        return {
            id: BigInt(event.last),
            tick: null,
            name: `${which} not in the traces that are kept.`,
            data: '',
        };
    }
    // The data is cut from the text, since parsing would round a game's 64-bit numbers.
    return {
        id: BigInt(event.id),
        tick: event.tick,
        name: event.name,
        data: /,"data":(.*)}$/s.exec(json)?.[1] ?? '',
    };
}

/** @param {GameEvent} event @param {string[]} words in lower case */
function hasWords({tick, name, data}, words) {
    const text = words.length > 0 ? `${name} ${data}`.toLowerCase() : '';
    return tick === null || words.every(word => text.includes(word));
}

export class EventLog {
    /** Oldest first. @type {GameEvent[]} */
    matches = [];
    /** Whether events were passed over on that side, for lack of room. */
    hasOlder = false;
    hasNewer = false;
    onChange = () => {};
    /** Every event, whatever the filter, for as long as they all fit. @type {GameEvent[] | null} */
    #all = null;
    #allCharacters = 0;
    #matchedCharacters = 0;
    /** @type {string[]} */
    #words = [];
    #reading = new AbortController();
    #api;
    #isLive;
    #room;

    /** @param {Api} api @param {boolean} isLive @param {number} [room] in events; even */
    constructor(api, isLive, room = MAX_EVENTS) {
        this.#isLive = isLive;
        this.#api = api;
        this.#room = room;
    }

    /** @param {string} text every word of which must be in an event's name or data */
    filter(text) {
        this.#words = text.toLowerCase().split(/\s+/).filter(Boolean);
        if (this.#all) {
            this.matches = this.#all.filter(event => hasWords(event, this.#words));
            this.#countCharacters();
            this.onChange();
        } else {
            this.readNewest();
        }
    }

    /** Keeps up with events as they come. A live server need not go through its whole history for that. */
    readNewest() {
        if (!this.#isLive || this.#words.length > 0) {
            this.#readUpTo(0n, null);
            return;
        }
        /** @param {bigint} last */
        const readBack = last => {
            const after = last - BigInt(this.#room / 2);
            this.#readUpTo(after > 0n ? after : 0n, null, readBack);
        };
        this.#read(null, () => {}, readBack);
    }

    /** @param {bigint} before */
    readBefore(before) {
        this.#readUpTo(0n, before);
    }

    /** @param {bigint} after 0 to begin with the oldest */
    readAfter(after) {
        this.#read(after, event => {
            if (!this.#add(event)) {
                this.hasNewer = true;
                this.#reading.abort();
            }
        });
    }

    /** @param {bigint} after @param {bigint | null} before @param {(id: bigint) => void} [onPlace] */
    #readUpTo(after, before, onPlace) {
        const take = (/** @type {GameEvent} */ event) => {
            if (before !== null && event.id >= before) {
                this.#reading.abort();
            } else if (!this.#add(event)) {
                this.matches.splice(0, Math.ceil(this.matches.length / 10));
                this.#countCharacters();
                this.hasOlder = true;
            }
        };
        this.#read(after, take, onPlace);
        this.hasNewer = before !== null;
        this.#all = after === 0n && before === null ? [] : null;
    }

    /**
     * @param {bigint | null} after @param {(event: GameEvent) => void} take
     * @param {(id: bigint) => void} [onPlace] gets the newest id, or the last before a jump that passed over `after`
     */
    #read(after, take, onPlace) {
        this.#reading.abort();
        this.#reading = new AbortController();
        this.matches = [];
        this.#all = null;
        this.#allCharacters = this.#matchedCharacters = 0;
        this.hasOlder = Boolean(after);
        this.hasNewer = false;
        this.onChange();
        void followEvents(this.#api, after?.toString() ?? null, this.#reading.signal, (type, json, id) => {
            if (type === 'game' || type === 'gap') {
                take(readEvent(type, json));
                this.onChange();
            } else {
                onPlace?.(BigInt(id));
            }
        });
    }

    /**
     * Returns whether there is room for more.
     * @param {GameEvent} event
     */
    #add(event) {
        const fits = (/** @type {number} */ count, /** @type {number} */ characters) =>
            count < this.#room && characters < MAX_CHARACTERS;
        this.#allCharacters += event.data.length;
        if (this.#all && !fits(this.#all.push(event), this.#allCharacters)) {
            this.#all = null;
        }
        if (hasWords(event, this.#words)) {
            this.matches.push(event);
            this.#matchedCharacters += event.data.length;
        }
        return fits(this.matches.length, this.#matchedCharacters);
    }

    #countCharacters() {
        this.#matchedCharacters = this.matches.reduce((sum, event) => sum + event.data.length, 0);
    }
}
