// Keeps the voxel chunks that are in use up to date with the server's edits.

import {EDGE_METRES, between, formatPosition, inChunk} from '../space/position.js';
import {AXES, length} from '../space/vector.js';
import {Loader} from './loader.js';
import {VoxelChunk} from './voxel_chunk.js';
/** @import {Api} from '../api/client.js' */
/** @import {Edits} from '../api/types.js' */
/** @import {Palette} from '../scene/palette.js' */
/** @import {Position} from '../space/position.js' */

const EDITS_RADIUS = 320;
const MAX_EDITED_CHUNKS = 384;

/**
 * Whether whole metres may be named in a request.
 * @param {bigint[]} metres
 */
export const inRange = metres => metres.every(value => value > -EDGE_METRES && value < EDGE_METRES - 1n);

export class VoxelField {
    /** The nearest edited chunks. @type {bigint[][]} */
    edited = [];
    /** @type {Map<string, string>} */
    #digests = new Map();
    #listed = '';

    /** @param {Api} api @param {Palette} palette @param {boolean} editsOnly @param {() => void} onLoad */
    constructor(api, palette, editsOnly, onLoad) {
        this.api = api;
        this.palette = palette;
        this.editsOnly = editsOnly;
        /** @type {Loader<VoxelChunk>} */
        this.loader = new Loader(onLoad);
    }

    /**
     * Returns whether the list changed.
     * @param {string} digest of all edits @param {Position} near
     */
    async listEdits(digest, near) {
        const wanted = `${digest} ${near.chunk}`;
        if (wanted === this.#listed) {
            return false;
        }
        const centre = inChunk(near.chunk, [16, 16, 16]);
        /** @type {Edits} */
        const {items} = await this.api.get('v1/terrain/edits', {
            near: String(formatPosition(centre)),
            radius: EDITS_RADIUS,
        });
        const changed = items.length > 0 || this.edited.length > 0;
        this.#listed = wanted;
        this.#digests = new Map(items.map(item => [String(item.chunk), item.digest]));
        this.edited = items
            .map(item => inChunk(item.chunk, centre.local))
            .map(position => ({chunk: position.chunk, distance: length(between(centre, position))}))
            .sort((a, b) => a.distance - b.distance)
            .slice(0, MAX_EDITED_CHUNKS)
            .map(({chunk}) => chunk);
        return changed;
    }

    /**
     * Call it within a round of the loader.
     * @param {bigint[]} chunk @param {boolean} floored @param {number} rank
     */
    ask(chunk, floored, rank) {
        const [min, max] = [-1n, 32n].map(offset => chunk.map(index => index * 32n + offset));
        if (!inRange([...min, ...max])) {
            return undefined;
        }
        // Its faces depend on its neighbours' edits too.
        const beside = AXES.flatMap(axis =>
            [-1n, 1n].map(step => chunk.map((index, i) => (i === axis ? index + step : index))),
        );
        const digests = this.#digests.size
            ? [chunk, ...beside].map(each => this.#digests.get(String(each)))
            : [];
        return this.loader.ask(String(chunk), `${floored}${digests.join('')}`, rank, async () => {
            const voxels = await this.api.get('v1/voxels', {min: String(min), max: String(max)});
            return new VoxelChunk(inChunk(chunk), voxels, this.palette, this.editsOnly, floored);
        });
    }
}
