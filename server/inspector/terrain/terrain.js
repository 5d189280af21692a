// Chooses the terrain to draw: a quadtree of height tiles that are finer near the camera, and voxels up close.

import {atMetres, between} from '../space/position.js';
import {AXES, length} from '../space/vector.js';
import {Loader} from './loader.js';
import {TILE_CELLS, TILE_SAMPLES, Tile} from './tile.js';
import {VoxelField, inRange} from './voxel_field.js';
/** @import {Api} from '../api/client.js' */
/** @import {Heights, World} from '../api/types.js' */
/** @import {Viewpoint} from '../scene/camera.js' */
/** @import {Palette} from '../scene/palette.js' */
/** @import {Position} from '../space/position.js' */
/** @import {Vector} from '../space/vector.js' */
/** @import {Mesh} from './mesh.js' */

/**
 * A tile of level L is 2^L chunks a side, at chunk (x << L, z << L).
 * @typedef {{level: number, x: bigint, z: bigint}} Square
 */
/** @typedef {{meshes: Mesh[], whole: boolean}} Cover */

const ROOT_LEVEL = 12;
// prettier-ignore
const QUARTERS = [[0n, 0n], [1n, 0n], [0n, 1n], [1n, 1n]];
const CAVE_DEPTH_CHUNKS = 6n;

/** @param {Square} square */
const keyOf = ({level, x, z}) => `${level} ${x} ${z}`;

/** @param {Position} point @param {Position} corner @param {Vector} size */
function gapsToBox(point, corner, size) {
    const offset = between(corner, point);
    return AXES.map(i => Math.max(-offset[i], offset[i] - size[i], 0));
}

export class Terrain {
    /** @type {Mesh[]} */
    meshes = [];
    /** @type {Map<string, Tile>} */
    #inUse = new Map();
    /** The heights of the edited chunks in each square that has any. @type {Map<string, bigint[]>} */
    #editedIn = new Map();
    /** @type {Loader<Tile>} */
    #tiles;
    #voxels;
    /** @type {Promise<Heights> | null} */
    #plane = null;

    /** @param {Api} api @param {World} world @param {Palette} palette @param {() => void} onLoad */
    constructor(api, world, palette, onLoad) {
        this.api = api;
        this.palette = palette;
        this.type = world.terrain.type;
        this.blocky = this.type !== 'none' && !world.terrain.smooth;
        this.originY = BigInt(world.origin[1]);
        this.#tiles = new Loader(onLoad);
        this.#voxels = new VoxelField(api, palette, !this.blocky, onLoad);
    }

    get busy() {
        return this.#tiles.busy || this.#voxels.loader.busy;
    }

    /**
     * Returns whether the terrain has to be chosen again.
     * @param {string} digest @param {Position} near
     */
    async listEdits(digest, near) {
        if (!(await this.#voxels.listEdits(digest, near))) {
            return false;
        }
        this.#editedIn.clear();
        for (const [x, y, z] of this.#voxels.edited) {
            for (let level = 0; level <= ROOT_LEVEL; level++) {
                const key = keyOf({level, x: x >> BigInt(level), z: z >> BigInt(level)});
                this.#editedIn.set(key, level ? [] : [...(this.#editedIn.get(key) ?? []), y]);
            }
        }
        return true;
    }

    /**
     * Sets `meshes` from what has been loaded, and asks for the rest.
     * @param {Viewpoint} viewpoint
     */
    choose(viewpoint) {
        this.#inUse.clear();
        this.#tiles.round(() =>
            this.#voxels.loader.round(() => {
                const [x, , z] = viewpoint.eye.chunk.map(index => index >> BigInt(ROOT_LEVEL));
                const roots = [-1n, 0n, 1n].flatMap(i =>
                    [-1n, 0n, 1n].map(j => ({level: ROOT_LEVEL, x: x + i, z: z + j})),
                );
                this.meshes =
                    this.type === 'none'
                        ? this.#voxels.edited.flatMap(
                              (chunk, rank) => this.#voxels.ask(chunk, false, rank)?.value.mesh ?? [],
                          )
                        : roots.flatMap(root => this.#cover(root, viewpoint).meshes);
            }),
        );
    }

    /**
     * Infinity where no ground is known.
     * @param {Position} position
     */
    heightAboveGround(position) {
        const [x, , z] = position.chunk;
        for (let level = 0; level <= ROOT_LEVEL; level++) {
            const tile = this.#inUse.get(keyOf({level, x: x >> BigInt(level), z: z >> BigInt(level)}));
            if (tile) {
                const offset = between(tile.corner, position);
                return offset[1] - tile.heightAt(offset[0], offset[2]);
            }
        }
        return Infinity;
    }

    /**
     * A square is drawn as itself until all of its quarters can be.
     * @param {Square} square @param {Viewpoint} viewpoint @returns {Cover}
     */
    #cover(square, viewpoint) {
        const spacing = 2 ** square.level;
        const side = spacing * TILE_CELLS;
        const metres = [square.x * BigInt(side), this.originY, square.z * BigInt(side)];
        const [gapX, , gapZ] = gapsToBox(viewpoint.eye, atMetres(metres), [side, 0, side]);
        const away = Math.hypot(gapX, gapZ);
        const ends = [-spacing, side + spacing].map(offset => [
            metres[0] + BigInt(offset),
            metres[2] + BigInt(offset),
        ]);
        if (away > viewpoint.range) {
            return {meshes: [], whole: true};
        }
        if (!ends.every(inRange)) {
            // It touches the edge of the world, so only its inner parts can be asked for.
            const parts = square.level > 0 && away < side * 2 ? this.#quarters(square, viewpoint) : [];
            return {meshes: parts.flatMap(part => part.meshes), whole: true};
        }
        const rank = away / side;
        const tile = this.#tiles.ask(keyOf(square), '', rank, async () => ({
            value: new Tile(metres, spacing, await this.#heights(ends[0], spacing)),
            version: '',
        }))?.value;
        if (!tile) {
            // One that is only coming out of the fog must not turn the ground under the camera coarse.
            return {meshes: [], whole: away > viewpoint.range / 2};
        }
        this.#inUse.set(keyOf(square), tile);
        if (square.level === 0) {
            return this.#column(square, tile, viewpoint, rank);
        }
        const gapTo = (/** @type {Position} */ point) => length(gapsToBox(point, tile.corner, tile.size));
        const gap = Math.min(gapTo(viewpoint.eye), gapTo(viewpoint.target) + viewpoint.distance / 4);
        if (gap < side || this.#editedIn.has(keyOf(square))) {
            const parts = this.#quarters(square, viewpoint);
            if (parts.every(part => part.whole)) {
                return {meshes: parts.flatMap(part => part.meshes), whole: true};
            }
        }
        tile.mesh ??= tile.buildMesh(this.palette, null);
        return {meshes: [tile.mesh], whole: true};
    }

    /** @param {Square} square @param {Viewpoint} viewpoint */
    #quarters({level, x, z}, viewpoint) {
        return QUARTERS.map(([i, j]) =>
            this.#cover({level: level - 1, x: x * 2n + i, z: z * 2n + j}, viewpoint),
        );
    }

    /** @param {Square} square @param {Tile} tile @param {Viewpoint} viewpoint @param {number} rank @returns {Cover} */
    #column(square, tile, viewpoint, rank) {
        const surface = this.blocky ? this.#chunksOfGround(tile, viewpoint, rank) : [];
        const heights = [...new Set([...surface, ...(this.#editedIn.get(keyOf(square)) ?? [])])];
        const floor = surface.length ? heights.reduce((a, b) => (a < b ? a : b)) : null;
        const chunks = heights.map(y => this.#voxels.ask([square.x, y, square.z], y === floor, rank));
        const meshes = chunks.flatMap(chunk => chunk?.value.mesh ?? []);
        if (surface.length && surface.every((_, i) => chunks[i])) {
            return {meshes, whole: true};
        }
        const edits = this.blocky ? '' : chunks.map(chunk => chunk?.version).join('');
        if (!tile.mesh || tile.meshEdits !== edits) {
            tile.meshEdits = edits;
            tile.mesh = tile.buildMesh(
                this.palette,
                !edits
                    ? null
                    : (x, y, z) => {
                          const metres = this.originY + BigInt(y);
                          return (
                              chunks[heights.indexOf(metres >> 5n)]?.value.isDug(
                                  x,
                                  Number(metres & 31n),
                                  z,
                              ) ?? false
                          );
                      },
            );
        }
        return {meshes: this.blocky ? [tile.mesh] : [tile.mesh, ...meshes], whole: true};
    }

    /**
     * Those that the surface passes through, and those down to a target in a cave.
     * @param {Tile} tile @param {Viewpoint} viewpoint @param {number} rank
     */
    #chunksOfGround(tile, {target}, rank) {
        const top = (this.originY + BigInt(Math.ceil(tile.high)) - 1n) >> 5n;
        let bottom = (this.originY + BigInt(tile.low) - 4n) >> 5n;
        if (rank < 2 && target.chunk[1] < bottom && target.chunk[1] >= bottom - CAVE_DEPTH_CHUNKS) {
            bottom = target.chunk[1];
        }
        return Array.from({length: Number(top - bottom) + 1}, (_, i) => bottom + BigInt(i));
    }

    /**
     * Every tile of a plane is the same, so that is asked for once.
     * @param {bigint[]} from @param {number} spacing @returns {Promise<Heights>}
     */
    #heights(from, spacing) {
        const fetchHeights = () =>
            this.api.get('v1/terrain/heights', {from: String(from), spacing, count: TILE_SAMPLES});
        if (this.type !== 'flat') {
            return fetchHeights();
        }
        this.#plane ??= fetchHeights().catch(error => {
            this.#plane = null;
            throw error;
        });
        return this.#plane;
    }
}
