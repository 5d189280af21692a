// Notices a server that takes requests and answers none.

export const SILENCE_MS = 1500;
// Beats are counted rather than time, so that a page which was itself held up does not blame the server.
const BEAT_MS = 250;

export class Watchdog {
    #waiting = 0;
    #silentBeats = 0;

    /** @param {() => void} onSilence */
    constructor(onSilence) {
        setInterval(() => {
            this.#silentBeats = this.#waiting > 0 ? this.#silentBeats + 1 : 0;
            if (this.#silentBeats === SILENCE_MS / BEAT_MS) {
                onSilence();
            }
        }, BEAT_MS);
    }

    /** @template T @param {Promise<T>} answer */
    async watch(answer) {
        this.#waiting++;
        try {
            return await answer;
        } finally {
            this.#waiting--;
            this.#silentBeats = 0;
        }
    }
}
