// Collects the triangles of a piece of terrain.

/** @import {Position} from '../space/position.js' */
/** @import {Vector} from '../space/vector.js' */

/**
 * @typedef {object} Mesh
 * @property {Position} corner what the vertices are measured from
 * @property {Vector} size of the box from there that holds them, but for skirts
 * @property {boolean} blocky
 * @property {Float32Array} vertices position, normal and colour
 * @property {Uint32Array} indices
 */

export class MeshBuilder {
    /** @type {number[]} */
    #vertices = [];
    /** @type {number[]} */
    #indices = [];

    /**
     * Returns its index.
     * @param {Vector} at @param {Vector} normal @param {Vector} colour
     */
    vertex(at, normal, colour) {
        const floats = this.#vertices.push(
            at[0],
            at[1],
            at[2],
            normal[0],
            normal[1],
            normal[2],
            colour[0],
            colour[1],
            colour[2],
        );
        return floats / 9 - 1;
    }

    /**
     * Anticlockwise from the front, and cut from a to c.
     * @param {number} a @param {number} b @param {number} c @param {number} d
     */
    quad(a, b, c, d) {
        this.#indices.push(a, b, c, a, c, d);
    }

    /** @param {Position} corner @param {Vector} size @param {boolean} blocky @returns {Mesh} */
    finish(corner, size, blocky) {
        return {
            corner,
            size,
            blocky,
            vertices: new Float32Array(this.#vertices),
            indices: new Uint32Array(this.#indices),
        };
    }
}
