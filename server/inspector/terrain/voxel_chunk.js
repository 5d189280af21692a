// One chunk's voxels with a border of one, and the mesh of their exposed faces.

import {CHUNK} from '../space/position.js';
import {AXES, scale} from '../space/vector.js';
import {MeshBuilder} from './mesh.js';
/** @import {Voxels} from '../api/types.js' */
/** @import {Palette} from '../scene/palette.js' */
/** @import {Position} from '../space/position.js' */
/** @import {Vector} from '../space/vector.js' */

const SIDE = CHUNK + 2;
/** Y varies fastest, then X, then Z. */
const STRIDES = [SIDE, 1, SIDE * SIDE];
const LIGHT_BY_NEIGHBOURS = [1, 0.84, 0.72, 0.62];
const DARKNESS = [0.08, 0.08, 0.1];
// prettier-ignore
const CORNERS = [[0, 0], [1, 0], [1, 1], [0, 1]];

/** @param {number} x @param {number} y @param {number} z from -1 to 32 */
const indexOf = (x, y, z) => (x + 1) * STRIDES[0] + y + 1 + (z + 1) * STRIDES[2];

export class VoxelChunk {
    #materials = new Uint16Array(SIDE ** 3);
    #edited = new Uint8Array(SIDE ** 3);

    /**
     * @param {Position} corner @param {Voxels} voxels @param {Palette} palette
     * @param {boolean} editsOnly over smooth ground, which has its own mesh
     * @param {boolean} floored to close caves that go on down into chunks that are not drawn
     */
    constructor(corner, voxels, palette, editsOnly, floored) {
        for (let run = 0, at = 0; run < voxels.materials.length; run += 2) {
            this.#materials.fill(voxels.materials[run + 1], at, (at += voxels.materials[run]));
        }
        for (let run = 0, at = 0; run < voxels.edited.length; run++) {
            this.#edited.fill(run % 2, at, (at += voxels.edited[run]));
        }
        const builder = new MeshBuilder();
        AXES.forEach(axis => this.#addFaces(builder, palette, axis, editsOnly));
        if (floored) {
            const [a, b, c, d] = CORNERS.map(([z, x]) =>
                builder.vertex([x * CHUNK, -0.01, z * CHUNK], [0, 1, 0], DARKNESS),
            );
            builder.quad(a, b, c, d);
        }
        this.mesh = builder.finish(corner, [CHUNK, CHUNK, CHUNK], true);
    }

    /** @param {number} x @param {number} y @param {number} z */
    isDug(x, y, z) {
        return this.#edited[indexOf(x, y, z)] === 1 && this.#materials[indexOf(x, y, z)] === 0;
    }

    /** @param {MeshBuilder} builder @param {Palette} palette @param {number} axis @param {boolean} editsOnly */
    #addFaces(builder, palette, axis, editsOnly) {
        const [materials, edited] = [this.#materials, this.#edited];
        const end = AXES.map(i => (i === axis ? CHUNK + 1 : CHUNK));
        for (let z = 0; z < end[2]; z++) {
            for (let x = 0; x < end[0]; x++) {
                for (let y = 0; y < end[1]; y++) {
                    const after = indexOf(x, y, z);
                    const before = after - STRIDES[axis];
                    if ((materials[before] === 0) === (materials[after] === 0)) {
                        continue;
                    }
                    const [solid, air] = materials[before] ? [before, after] : [after, before];
                    // The wall of a hole belongs to the chunk that was dug, since the other may not be drawn.
                    const owner = edited[air] && !edited[solid] ? air : solid;
                    const at = [x, y, z];
                    if (at[axis] !== (owner === before ? 0 : CHUNK) && (edited[owner] || !editsOnly)) {
                        this.#addFace(
                            builder,
                            at,
                            axis,
                            air === after ? 1 : -1,
                            air,
                            palette.material(materials[solid]),
                        );
                    }
                }
            }
        }
    }

    /**
     * Each corner is darkened by the voxels that stand round it.
     * @param {MeshBuilder} builder @param {Vector} at @param {number} axis @param {number} sign
     * @param {number} air the index of the voxel that it faces @param {Vector} colour
     */
    #addFace(builder, at, axis, sign, air, colour) {
        const [u, v] = sign > 0 ? [(axis + 1) % 3, (axis + 2) % 3] : [(axis + 2) % 3, (axis + 1) % 3];
        const normal = AXES.map(i => (i === axis ? sign : 0));
        const light = CORNERS.map(([du, dv]) => {
            const [alongU, alongV] = [STRIDES[u] * (du * 2 - 1), STRIDES[v] * (dv * 2 - 1)];
            return LIGHT_BY_NEIGHBOURS[
                [alongU, alongV, alongU + alongV].filter(step => this.#materials[air + step]).length
            ];
        });
        const [a, b, c, d] = CORNERS.map(([du, dv], corner) =>
            builder.vertex(
                at.map((value, i) => value + (i === u ? du : i === v ? dv : 0)),
                normal,
                scale(colour, light[corner]),
            ),
        );
        if (light[0] + light[2] >= light[1] + light[3]) {
            builder.quad(a, b, c, d);
        } else {
            builder.quad(b, c, d, a);
        }
    }
}
