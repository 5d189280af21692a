// A square of ground heights at one level of detail, and its mesh.

import {atMetres} from '../space/position.js';
import {clamp, mix, normalize} from '../space/vector.js';
import {MeshBuilder} from './mesh.js';
/** @import {Heights} from '../api/types.js' */
/** @import {Palette} from '../scene/palette.js' */
/** @import {Mesh} from './mesh.js' */

export const TILE_CELLS = 32;
/** One more on each side than the corners, for the normals. */
export const TILE_SAMPLES = TILE_CELLS + 3;

// Slopes are lit as if they were this much steeper, so that gentle hills can be read.
const RELIEF = 1.5;
const ROCK = [0.52, 0.5, 0.48];
/** Towards each neighbouring cell, with the ends of the shared edge as seen from there. */
// prettier-ignore
const SIDES = [[0, -1, 1, 0, 0, 0], [1, 0, 1, 1, 1, 0], [0, 1, 0, 1, 1, 1], [-1, 0, 0, 0, 0, 1]];

/** @typedef {(x: number, y: number, z: number) => boolean} IsDug of a voxel, with Y from the world's origin */

export class Tile {
    /** @type {Mesh | null} */
    mesh = null;
    /** The edits that the mesh was made with. */
    meshEdits = '';

    /** @param {bigint[]} metres its X and Z, and the origin's Y @param {number} spacing @param {Heights} samples */
    constructor(metres, spacing, samples) {
        this.spacing = spacing;
        this.heights = samples.heights.map(height => height ?? 0);
        this.materials = samples.materials;
        this.low = Math.floor(Math.min(...this.heights));
        this.high = Math.max(...this.heights);
        this.corner = atMetres([metres[0], metres[1] + BigInt(this.low), metres[2]]);
        this.size = [spacing * TILE_CELLS, this.high - this.low, spacing * TILE_CELLS];
    }

    /**
     * Above the tile's corner.
     * @param {number} x @param {number} z in metres from there
     */
    heightAt(x, z) {
        const [u, v] = [x, z].map(metres => clamp(metres / this.spacing, 0, TILE_CELLS));
        const [i, j] = [Math.floor(u), Math.floor(v)];
        const along = (/** @type {number} */ row) =>
            mix(this.#height(i, row), this.#height(i + 1, row), u - i);
        return mix(along(j), along(j + 1), v - j);
    }

    /** @param {Palette} palette @param {IsDug | null} isDug for a tile of single metres that has edits */
    buildMesh(palette, isDug) {
        const plain = this.heights.every(
            (height, i) => height === this.heights[0] && this.materials[i] === this.materials[0],
        );
        const step = plain && !isDug ? TILE_CELLS : 1;
        const cells = TILE_CELLS / step;
        const builder = new MeshBuilder();
        /** @param {number} i @param {number} j @param {number} [drop] */
        const vertex = (i, j, drop = 0) => this.#addVertex(builder, palette, i * step, j * step, drop);
        const index = (/** @type {number} */ i, /** @type {number} */ j) => i + j * (cells + 1);
        /** @param {number} i @param {number} j */
        const hasGround = (i, j) =>
            i >= 0 &&
            j >= 0 &&
            i < cells &&
            j < cells &&
            !isDug?.(i, this.low + Math.ceil(this.heightAt(i + 0.5, j + 0.5) - 0.5) - 1, j);

        for (let at = 0; at < (cells + 1) ** 2; at++) {
            vertex(at % (cells + 1), Math.floor(at / (cells + 1)));
        }
        for (let at = 0; at < cells ** 2; at++) {
            const [i, j] = [at % cells, Math.floor(at / cells)];
            if (!hasGround(i, j)) {
                continue;
            }
            builder.quad(index(i, j), index(i, j + 1), index(i + 1, j + 1), index(i + 1, j));
            // A skirt hides the crack beside a coarser tile, or above the wall of a hole.
            for (const [di, dj, i0, j0, i1, j1] of SIDES.filter(([di, dj]) => !hasGround(i + di, j + dj))) {
                const wall = Math.round(this.heightAt(i + 0.5, j + 0.5));
                const atRim = Math.min(i + di, j + dj) < 0 || Math.max(i + di, j + dj) >= cells;
                const foot = (/** @type {number} */ u, /** @type {number} */ v) =>
                    vertex(
                        u,
                        v,
                        isDug && !atRim
                            ? Math.max(this.#height(u, v) - wall, 0)
                            : this.spacing * (isDug ? 0.5 : 2),
                    );
                builder.quad(
                    index(i + i0, j + j0),
                    foot(i + i0, j + j0),
                    foot(i + i1, j + j1),
                    index(i + i1, j + j1),
                );
            }
        }
        return builder.finish(this.corner, this.size, false);
    }

    /** @param {number} i @param {number} j */
    #height(i, j) {
        return this.heights[i + 1 + (j + 1) * TILE_SAMPLES] - this.low;
    }

    /** Steep ground is greyed and high ground lightened, which shows its form. @param {MeshBuilder} builder
     * @param {Palette} palette @param {number} i @param {number} j @param {number} drop */
    #addVertex(builder, palette, i, j, drop) {
        const height = this.#height(i, j);
        const normal = normalize([
            this.#height(i - 1, j) - this.#height(i + 1, j),
            (2 * this.spacing) / RELIEF,
            this.#height(i, j - 1) - this.#height(i, j + 1),
        ]);
        const steep = clamp((0.8 - normal[1]) * 2, 0, 0.5);
        const lift = Math.tanh((height + this.low) / 14);
        const colour = palette
            .material(this.materials[i + 1 + (j + 1) * TILE_SAMPLES])
            .map((value, part) => mix(value, ROCK[part], steep) * (1 + lift * [0.2, 0.12, 0.06][part]));
        return builder.vertex([i * this.spacing, height - drop, j * this.spacing], normal, colour);
    }
}
