// Calls the admin API, and knows whether the server is there and accepts the token.

const READ_TIMEOUT_MS = 30000;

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

/** @typedef {'connecting' | 'online' | 'lost' | 'refused'} Link */
/** @typedef {Record<string, string | number>} Query */

export class Api {
    /** @type {Link} */
    link = 'connecting';
    /** @type {(link: Link) => void} */
    onLink = () => {};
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

    /** @template T @param {string} path @param {Query} [query] @returns {Promise<T>} */
    async get(path, query = {}) {
        return this.#read(await this.open(path, query, {}, READ_TIMEOUT_MS));
    }

    /**
     * A string is sent as it is, so that long numbers keep their digits.
     * @template T @param {string} path @param {object | string} [body] @returns {Promise<T>}
     */
    async post(path, body = {}) {
        const text = typeof body === 'string' ? body : JSON.stringify(body);
        return this.#read(await this.open(path, {}, {method: 'POST', body: text}));
    }

    /** @param {string} path */
    async delete(path) {
        await this.#read(await this.open(path, {}, {method: 'DELETE'}));
    }

    /**
     * Gives a successful response with its body unread. Paths are relative, for a proxy may add a prefix.
     * @param {string} path @param {Query} query @param {RequestInit} options @param {number} [timeoutMs]
     */
    async open(path, query, options, timeoutMs) {
        while (!this.#token) {
            await this.#tokenGiven;
        }
        const token = this.#token;
        const pairs = Object.entries(query).map(([key, value]) => `${key}=${encodeURIComponent(value)}`);
        const response = await fetch(pairs.length ? `${path}?${pairs.join('&')}` : path, {
            signal: timeoutMs ? AbortSignal.timeout(timeoutMs) : null,
            ...options,
            headers: {Authorization: `Bearer ${token}`},
            cache: 'no-store',
            redirect: 'error',
        }).catch(() => this.#lose());
        if (response.ok) {
            this.#setLink('online');
            return response;
        }
        const message = (await response.json().catch(() => null))?.error?.message;
        if (response.status === 401 && token === this.#token) {
            this.refuseToken();
        } else if (!message && response.status >= 500) {
            this.#lose(); // a proxy is answering in the server's place
        }
        throw new ApiError(response.status, message ?? `the server answered ${response.status}`);
    }

    /** @param {Response} response */
    #read(response) {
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
