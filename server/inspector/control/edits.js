// Spawns and removes entities, and takes that back.

import {formatCount} from '../ui/format.js';
/** @import {Api} from '../api/client.js' */
/** @import {Entity} from '../api/types.js' */

const MAX_UNDONE = 100;
const MAX_IDS_A_REQUEST = 2048;

/** @typedef {{spawned: string[]} | {removed: Entity}} Edit */

export class Edits {
    /** The newest last. @type {Edit[]} */
    #done = [];
    #api;
    onChange = () => {};

    /** @param {Api} api */
    constructor(api) {
        this.#api = api;
    }

    get canUndo() {
        return this.#done.length > 0;
    }

    /**
     * Gives the new ids. If it is cancelled too late to stop the server, it is taken back, and gives none.
     * @param {string} text as in a world file @param {string[]} at for what has no position
     * @param {AbortSignal} cancelled
     */
    async spawn(text, at, cancelled) {
        if (cancelled.aborted) {
            return [];
        }
        /** @type {Entity | {items: Entity[]}} */
        const answer = await this.#api.change('v1/entities', {query: {at: String(at)}, body: text});
        const spawned = 'items' in answer ? answer.items.map(entity => entity.id) : [answer.id];
        const edit = {spawned};
        if (spawned.length > 0) {
            this.#setDone([...this.#done, edit]);
        }
        if (cancelled.aborted) {
            await this.#takeBack(edit);
            return [];
        }
        return spawned;
    }

    /** @param {Entity} entity as it is now @param {import('../api/client.js').Deadline} deadline */
    async remove(entity, deadline) {
        await this.#api.change(`v1/entities/${entity.id}`, {method: 'DELETE', deadline});
        this.#setDone([...this.#done, {removed: entity}]);
    }

    /** Takes back the newest edit. */
    async undo() {
        const edit = this.#done.at(-1);
        return edit && this.#takeBack(edit);
    }

    /** @param {Edit} edit @returns {Promise<{message: string, restored?: string}>} */
    async #takeBack(edit) {
        const outcome =
            'spawned' in edit ? await this.#removeAll(edit.spawned) : await this.#restore(edit.removed);
        this.#setDone(this.#done.filter(each => each !== edit));
        return outcome;
    }

    /** @param {string[]} ids */
    async #removeAll(ids) {
        let count = 0;
        for (let start = 0; start < ids.length; start += MAX_IDS_A_REQUEST) {
            /** @type {{removed: number}} */
            const {removed} = await this.#api.change('v1/removals', {
                body: {ids: ids.slice(start, start + MAX_IDS_A_REQUEST)},
            });
            count += removed;
        }
        return {
            message: `Took back the spawn of ${formatCount(count)} ${count === 1 ? 'entity' : 'entities'}.`,
        };
    }

    /**
     * No id is used twice, so it comes back under another.
     * @param {Entity} entity
     */
    async #restore(entity) {
        /** @type {Entity} */
        const {id} = await this.#api.change('v1/entities', {body: {...entity, fields: undefined}});
        for (const edit of this.#done) {
            if ('spawned' in edit) {
                edit.spawned = edit.spawned.map(each => (each === entity.id ? id : each));
            }
        }
        return {message: `Entity ${entity.id} is back, as ${id}.`, restored: id};
    }

    /** @param {Edit[]} edits */
    #setDone(edits) {
        this.#done = edits.slice(-MAX_UNDONE);
        this.onChange();
    }
}
