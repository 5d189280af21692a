// Keeps the voxel chunks that are in use up to date with the server's edits.

import {CHUNK, EDGE_METRES, between, formatPosition, inChunk} from '../space/position.js';
import {AXES, length} from '../space/vector.js';
import {Loader} from './loader.js';
import {VoxelChunk} from './voxel_chunk.js';
/** @import {Api} from '../api/client.js' */
/** @import {EditedChunk, Edits, Voxels} from '../api/types.js' */
/** @import {Palette} from '../scene/palette.js' */
/** @import {Position} from '../space/position.js' */

const EDITS_RADIUS_CHUNKS = 10;
const MAX_EDITED_CHUNKS = 384;

/**
 * Whether whole metres may be named in a request.
 * @param {bigint[]} metres
 */
export const inRange = metres => metres.every(value => value > -EDGE_METRES && value < EDGE_METRES - 1n);

/** @typedef {{all: string, byChunk: Map<string, string>}} Digests of all edits, and of some chunks' */

/** @param {string} all @param {EditedChunk[]} chunks @returns {Digests} */
const digestsOf = (all, chunks) => ({
    all,
    byChunk: new Map(chunks.map(each => [String(each.chunk), each.digest])),
});

export class VoxelField {
    /** The nearest edited chunks. @type {bigint[][]} */
    edited = [];
    #listed = digestsOf('', []);
    /** The chunk round which they were listed. */
    #centre = [0n, 0n, 0n];
    /** Whether voxels have come that disagree with the list. */
    #outdated = false;
    #tornReadings = 0;

    /** @param {Api} api @param {Palette} palette @param {boolean} editsOnly @param {() => void} onLoad */
    constructor(api, palette, editsOnly, onLoad) {
        this.api = api;
        this.palette = palette;
        this.editsOnly = editsOnly;
        /** @type {Loader<VoxelChunk>} */
        this.loader = new Loader(onLoad);
    }

    /**
     * Returns whether any chunk may have to be read again.
     * @param {string} digest of all edits @param {Position} near
     */
    async listEdits(digest, near) {
        if (digest === this.#listed.all && String(near.chunk) === String(this.#centre) && !this.#outdated) {
            return false;
        }
        const centre = inChunk(near.chunk, [16, 16, 16]);
        /** @type {Edits} */
        const {edits, items} = await this.api.get('v1/terrain/edits', {
            near: String(formatPosition(centre)),
            radius: EDITS_RADIUS_CHUNKS * CHUNK,
        });
        const changed =
            items.length > 0 || this.edited.length > 0 || this.#outdated || edits !== this.#listed.all;
        this.#listed = digestsOf(edits, items);
        this.#centre = centre.chunk;
        this.#outdated = false;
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
        const wanted = this.#version(chunk, floored, this.#listed);
        return this.loader.ask(String(chunk), wanted, rank, async () => {
            /** @type {Voxels} */
            const voxels = await this.api.get('v1/voxels', {min: String(min), max: String(max)});
            // The world may have moved on since the list was made, and may come back to it.
            const version = voxels.chunks
                ? this.#version(chunk, floored, digestsOf(voxels.edits, voxels.chunks))
                : `torn ${++this.#tornReadings}`;
            this.#outdated ||= version !== wanted;
            return {
                value: new VoxelChunk(inChunk(chunk), voxels, this.palette, this.editsOnly, floored),
                version,
            };
        });
    }

    /**
     * A chunk's faces depend on its neighbours' edits too. Beyond the list, any edit may be one of those.
     * @param {bigint[]} chunk @param {boolean} floored @param {Digests} digests
     */
    #version(chunk, floored, {all, byChunk}) {
        if (AXES.some(i => Math.abs(Number(chunk[i] - this.#centre[i])) >= EDITS_RADIUS_CHUNKS)) {
            return `${floored} ${all}`;
        }
        const beside = byChunk.size
            ? AXES.flatMap(axis =>
                  [-1n, 1n].map(step => chunk.map((index, i) => (i === axis ? index + step : index))),
              )
            : [];
        const digests = [chunk, ...beside].map((each, i) =>
            byChunk.has(String(each)) ? `${i}:${byChunk.get(String(each))}` : '',
        );
        return `${floored} ${digests.join('')}`;
    }
}
