// Follows the server's clock, to give changes a deadline by it and to notice when another server answers.

const SAMPLES = 16;

export class ServerClock {
    #instance = '';
    /** The server's clock less ours. An answer that was slow to come gives too little. @type {number[]} */
    #offsetsMs = [];

    /**
     * Returns false if it is not the server that answered first.
     * @param {Response} response
     */
    hear(response) {
        const [instance, ms] = response.headers.get('Farfield-Clock')?.split('/') ?? [];
        this.#instance ||= instance ?? '';
        if (instance === this.#instance) {
            this.#offsetsMs = [...this.#offsetsMs.slice(1 - SAMPLES), Number(ms) - performance.now()];
        }
        return !instance || instance === this.#instance;
    }

    /**
     * The headers that allow a request that long from now.
     * @param {number} ms @returns {Record<string, string>}
     */
    deadlineIn(ms) {
        const deadlineMs = Math.round(performance.now() + Math.max(...this.#offsetsMs) + ms);
        return this.#instance ? {'Farfield-Deadline': `${this.#instance}/${deadlineMs}`} : {};
    }
}
