// A cache that fetches what was asked for and missing, a few at a time and the most urgent first.

import {RETRY_MS, sleep, tolerateApiError} from '../api/poll.js';

// A browser opens six connections to a host, and the view and the events need theirs.
const MAX_IN_FLIGHT = 3;
const MAX_UNUSED = 300;

/**
 * The version is that of what came, which may not be the one that was asked for.
 * @template T @typedef {{value: T, version: string}} Entry
 */

/** @template T */
export class Loader {
    /** The least recently used come first. @type {Map<string, Entry<T>>} */
    #cache = new Map();
    /** @type {{key: string, rank: number, load: () => Promise<Entry<T>>}[]} */
    #missing = [];
    /** @type {Set<string>} */
    #inFlight = new Set();
    #used = 0;

    /** @param {() => void} onLoad */
    constructor(onLoad) {
        this.onLoad = onLoad;
    }

    get busy() {
        return this.#missing.length > 0 || this.#inFlight.size > 0;
    }

    /**
     * Whatever `ask` does not ask for is no longer wanted.
     * @param {() => void} ask
     */
    round(ask) {
        this.#missing = [];
        this.#used = 0;
        ask();
        for (const key of this.#cache.keys()) {
            if (this.#cache.size <= this.#used + MAX_UNUSED) {
                break;
            }
            this.#cache.delete(key);
        }
        this.#missing.sort((a, b) => b.rank - a.rank);
        this.#fetchMore();
    }

    /**
     * An older version serves until the right one has come.
     * @param {string} key @param {string} version @param {number} rank the lowest is fetched first
     * @param {() => Promise<Entry<T>>} load
     */
    ask(key, version, rank, load) {
        const entry = this.#cache.get(key);
        if (entry) {
            this.#cache.delete(key);
            this.#cache.set(key, entry);
            this.#used++;
        }
        if (entry?.version !== version && !this.#inFlight.has(key)) {
            this.#missing.push({key, rank, load});
        }
        return entry;
    }

    #fetchMore() {
        while (this.#inFlight.size < MAX_IN_FLIGHT) {
            const next = this.#missing.pop();
            if (!next) {
                return;
            }
            this.#inFlight.add(next.key);
            next.load()
                .then(
                    entry => this.#cache.set(next.key, entry),
                    error => {
                        tolerateApiError(error);
                        return sleep(RETRY_MS);
                    },
                )
                .then(() => {
                    this.#inFlight.delete(next.key);
                    this.onLoad();
                    this.#fetchMore();
                });
        }
    }
}
