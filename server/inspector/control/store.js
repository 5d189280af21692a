// What the user has chosen and what the server last said, for every part of the page to watch.

/** @import {Link} from '../api/client.js' */
/** @import {Replay, Session} from '../api/types.js' */

const initialState = () => ({
    link: /** @type {Link} */ ('connecting'),
    readOnly: false,
    paused: false,
    tick: 0,
    hash: '',
    replay: /** @type {Replay | null} */ (null),
    /** The newest tick that was asked for, until it is reached. */
    soughtTick: /** @type {number | null} */ (null),
    sessions: /** @type {Session[]} */ ([]),
    selected: /** @type {string | null} */ (null),
    followed: /** @type {string | null} */ (null),
    /** The followed entity, while a recording stands at a tick that lacks it. */
    absent: /** @type {string | null} */ (null),
    // While these are set, `selected` and `followed` are whichever entity that client has, if any.
    selectedClient: /** @type {string | null} */ (null),
    followedClient: /** @type {string | null} */ (null),
    driven: /** @type {string | null} */ (null),
    chunks: true,
    slabs: true,
    windows: true,
    plainFloats: false,
    panels: true,
    limit: 2000,
});

/** @typedef {ReturnType<typeof initialState>} State */

export class Store {
    state = initialState();
    /** @type {{keys: (keyof State)[], react: (state: State) => void}[]} */
    #watchers = [];

    /** @param {Partial<State>} changes */
    set(changes) {
        const before = this.state;
        const after = (this.state = {...before, ...changes});
        for (const {keys, react} of this.#watchers) {
            if (keys.some(key => before[key] !== after[key])) {
                react(this.state);
            }
        }
    }

    /**
     * Reacts now, and whenever one of those keys changes.
     * @param {(keyof State)[]} keys @param {(state: State) => void} react
     */
    watch(keys, react) {
        this.#watchers.push({keys, react});
        react(this.state);
    }

    stopFollowing() {
        this.set({followed: null, followedClient: null, driven: null});
    }

    /**
     * Lets go of an entity that no longer exists, but not of its client.
     * @param {string} id
     */
    forget(id) {
        const held = /** @type {const} */ (['selected', 'followed', 'driven']).filter(
            key => this.state[key] === id,
        );
        this.set(Object.fromEntries(held.map(key => [key, null])));
    }
}
