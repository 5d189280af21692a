// Calls the admin API, and knows whether the server is there and accepts the token.

import {ServerClock} from './server_clock.js';
import {Watchdog} from './watchdog.js';

const READ_TIMEOUT_MS = 30000;
const CHANGE_DEADLINE_MS = 3000;

/** The server's refusal, or status 0 for no answer. */
export class ApiError extends Error {
    /** @param {number} status @param {string} message */
    constructor(status, message) {
        super(message);
        this.status = status;
    }
}

/** @param {unknown} error @param {number} status */
export const hasStatus = (error, status) => error instanceof ApiError && error.status === status;

/** @typedef {'connecting' | 'online' | 'silent' | 'lost' | 'refused'} Link */
/** @typedef {Record<string, string | number>} Query */
/** @typedef {Record<string, string>} Deadline */

const ignore = () => {};

/**
 * A string is sent as it is, so that long numbers keep their digits.
 * @param {object | string | undefined} body
 */
const asText = body => (typeof body === 'string' ? body : JSON.stringify(body));

export class Api {
    /** @type {Link} */
    link = 'connecting';
    /** @type {(link: Link) => void} */
    onLink = () => {};
    /** Called when another server has answered, whose answers go no further. */
    onReplaced = () => location.reload();
    #clock = new ServerClock();
    #watchdog = new Watchdog(() => this.link !== 'lost' && this.#setLink('silent'));
    /** How often this page has paused, stepped or sought. */
    #moves = 0;
    /** @type {Promise<unknown> | null} */
    #seek = null;
    #token = '';
    #release = () => {};
    #tokenGiven = this.#holdRequests();

    get hasToken() {
        return this.#token !== '';
    }

    /**
     * Lets the requests that were waiting for a token go.
     * @param {string} token
     */
    useToken(token) {
        if (!/^[\x20-\x7e]+$/.test(token)) {
            this.refuseToken();
            return;
        }
        this.#token = token;
        this.#setLink('connecting');
        this.#release();
    }

    /** Holds back every request until there is another token. */
    refuseToken() {
        this.#release();
        this.#token = '';
        this.#tokenGiven = this.#holdRequests();
        this.link = 'connecting';
        this.#setLink('refused');
    }

    /**
     * Reads the world as it is after this page's latest move in time: an answer from before is asked for again.
     * @template T @param {string} path @param {Query} [query] @returns {Promise<T>}
     */
    async get(path, query = {}) {
        for (;;) {
            // The server would hold it too, on one of the browser's few connections.
            while (this.#seek) {
                await this.#seek;
            }
            const moves = this.#moves;
            /** @type {Promise<T>} */
            const answer = this.peek(path, query);
            await answer.catch(ignore);
            if (moves === this.#moves) {
                return answer;
            }
        }
    }

    /**
     * Reads what is the same at every tick.
     * @template T @param {string} path @param {Query} [query] @returns {Promise<T>}
     */
    peek(path, query = {}) {
        return this.#ask(path, query, {}, READ_TIMEOUT_MS);
    }

    /**
     * For what does no harm if it is late.
     * @template T @param {string} path @param {object} [body] @returns {Promise<T>}
     */
    post(path, body = {}) {
        return this.#ask(path, {}, {method: 'POST', body: asText(body)});
    }

    /** For a change that the user asks for now. */
    deadline() {
        return this.#clock.deadlineIn(CHANGE_DEADLINE_MS);
    }

    /**
     * The server makes the change within a few seconds or not at all.
     * @template T @param {string} path
     * @param {{method?: string, query?: Query, body?: object | string, deadline?: Deadline}} request
     * @returns {Promise<T>}
     */
    async change(path, {method = 'POST', query = {}, body, deadline = this.deadline()}) {
        try {
            return await this.#ask(path, query, {method, body: asText(body), headers: deadline});
        } catch (error) {
            throw hasStatus(error, 0)
                ? new ApiError(0, 'the server did not answer, so that may or may not have been done')
                : error;
        }
    }

    /**
     * Waits for a request that moves the world in time, and so outdates the answers that are under way.
     * @template T @param {Promise<T>} request
     */
    async move(request) {
        try {
            return await request;
        } finally {
            this.#moves++;
        }
    }

    /** @param {{tick: number, earlier: boolean}} place @returns {Promise<import('./types.js').Replay>} */
    seek(place) {
        const answer = this.move(this.post('v1/replay', place));
        this.#seek = answer.catch(ignore).then(() => (this.#seek = null));
        return answer;
    }

    /**
     * Gives a successful response with its body unread. Paths are relative, for a proxy may add a prefix.
     * @param {string} path @param {Query} query @param {RequestInit} options @param {number} [timeoutMs]
     * @returns {Promise<Response>}
     */
    async open(path, query, options, timeoutMs) {
        while (!this.#token) {
            await this.#tokenGiven;
        }
        const token = this.#token;
        const pairs = Object.entries(query).map(([key, value]) => `${key}=${encodeURIComponent(value)}`);
        const request = fetch(pairs.length ? `${path}?${pairs.join('&')}` : path, {
            signal: timeoutMs ? AbortSignal.timeout(timeoutMs) : null,
            ...options,
            headers: {...options.headers, Authorization: `Bearer ${token}`},
            cache: 'no-store',
            redirect: 'error',
        });
        const response = await this.#watchdog.watch(request).catch(() => {
            if (options.signal?.aborted) {
                throw new ApiError(0, 'the request was withdrawn');
            }
            return this.#lose();
        });
        if (!this.#clock.hear(response)) {
            this.onReplaced();
            this.onReplaced = ignore;
            return new Promise(ignore);
        }
        if (response.ok) {
            return response;
        }
        const refusal = (await response.json().catch(() => null))?.error;
        if (response.status === 401 && token === this.#token) {
            this.refuseToken();
        } else if (!refusal?.message && response.status >= 500) {
            this.#lose(); // a proxy is answering in the server's place
        }
        throw new ApiError(response.status, refusal?.message ?? `the server answered ${response.status}`);
    }

    /** @param {string} path @param {Query} query @param {RequestInit} options @param {number} [timeoutMs] */
    async #ask(path, query, options, timeoutMs) {
        const response = await this.open(path, query, options, timeoutMs);
        this.#setLink('online');
        return response.json().catch(() => this.#lose());
    }

    /** @returns {never} */
    #lose() {
        this.#setLink('lost');
        throw new ApiError(0, 'the server does not answer');
    }

    /** @returns {Promise<void>} */
    #holdRequests() {
        return new Promise(resolve => {
            this.#release = resolve;
        });
    }

    /** @param {Link} link */
    #setLink(link) {
        if (link !== this.link && (this.#token || link === 'refused')) {
            this.link = link;
            this.onLink(link);
        }
    }
}
