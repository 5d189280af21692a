// Draws a picture: shadows, sky, and then the world in a far pass and a near one, each with all of the depth buffer.

import {asPlainFloats, between, withinSlab} from '../space/position.js';
import {add, clamp, dot, length, scale} from '../space/vector.js';
import {Geometry, createProgram, createShadowMap} from './resources.js';
import {GROUND, LINE, SKY, SOLID, SUN_RIGHT, SUN_UP, depthOnly} from './shaders.js';
import {buildSolids} from './solids.js';
/** @import {State} from '../control/store.js' */
/** @import {Viewpoint} from '../scene/camera.js' */
/** @import {Instances} from '../scene/instances.js' */
/** @import {Models} from '../scene/models.js' */
/** @import {Vector} from '../space/vector.js' */
/** @import {Mesh} from '../terrain/mesh.js' */

/**
 * @typedef {object} Picture
 * @property {Viewpoint} viewpoint
 * @property {State} state
 * @property {Models} models
 * @property {Instances} lines
 * @property {Mesh[]} terrain
 * @property {boolean} hasGround
 */
/** @typedef {{mesh: Mesh, corner: Vector, centre: Vector, radius: number}} Placed */

// The near pass ends this many times farther than it starts, where 24 bits of depth still part a fifth of a pixel.
const NEAR_PASS_RATIO = 2500;
const SCENE_FLOATS = 36;
const PASS_OFFSET_BYTES = 30 * 4;

/**
 * In steps, so that shadows do not shimmer while zooming.
 * @param {Viewpoint} viewpoint
 */
const shadowRadius = ({distance}) => 2 ** (Math.ceil(2 * Math.log2(clamp(distance * 1.1, 32, 1024))) / 2);

/**
 * Near the target, and on a whole texel so that shadows stay still while it moves.
 * @param {Viewpoint} viewpoint @param {number} texel
 */
function shadowCentre({eye, target}, texel) {
    const inSlab = withinSlab(target);
    return [SUN_RIGHT, SUN_UP].reduce(
        (centre, axis) => add(centre, axis, -(dot(inSlab, axis) % texel)),
        between(eye, target),
    );
}

export class Renderer {
    /** @type {Map<Mesh, Geometry>} */
    #uploaded = new Map();
    #solids;
    #programs;
    #lines;
    #sky;
    #shadowSize;
    #shadowMap;

    /** @param {WebGL2RenderingContext} gl */
    constructor(gl) {
        this.gl = gl;
        this.#programs = {
            sky: createProgram(gl, SKY),
            solid: createProgram(gl, SOLID),
            ground: createProgram(gl, GROUND),
            line: createProgram(gl, LINE),
            solidShadow: createProgram(gl, depthOnly(SOLID)),
            groundShadow: createProgram(gl, depthOnly(GROUND)),
        };
        this.#solids = new Map(
            Object.entries(buildSolids()).map(([name, {vertices, indices}]) => [
                name,
                new Geometry(gl).withTriangles([3, 3], vertices, indices).withInstances([4, 4, 4, 4]),
            ]),
        );
        this.#lines = new Geometry(gl).withInstances([3, 3, 4, 1]);
        this.#sky = new Geometry(gl);
        // A phone's screen would not show the difference, and its GPU would feel it.
        this.#shadowSize = Math.max(screen.width, screen.height) >= 1000 ? 2048 : 1024;
        this.#shadowMap = createShadowMap(gl, this.#shadowSize);
        gl.bindBufferBase(gl.UNIFORM_BUFFER, 0, gl.createBuffer());
        gl.blendFunc(gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA);
        gl.enable(gl.CULL_FACE);
    }

    /** @param {Picture} picture @param {number[]} cssSize */
    draw(picture, cssSize) {
        const {gl} = this;
        const {viewpoint, models, lines} = picture;
        const centre = shadowCentre(viewpoint, (2 * shadowRadius(viewpoint)) / this.#shadowSize);
        this.#setScene(picture, centre, cssSize);
        models.batches.forEach((batch, name) => this.#solids.get(name)?.setInstances(batch.floats));
        this.#lines.setInstances(lines.floats);
        const terrain = this.#place(picture.terrain, viewpoint);

        gl.bindFramebuffer(gl.FRAMEBUFFER, this.#shadowMap);
        gl.viewport(0, 0, this.#shadowSize, this.#shadowSize);
        this.#beginPass(0, 1, true);
        this.#drawSolids(this.#programs.solidShadow, models, false);
        this.#drawTerrain(
            this.#programs.groundShadow,
            terrain.filter(
                piece =>
                    piece.mesh.blocky &&
                    length(add(piece.centre, centre, -1)) < shadowRadius(viewpoint) * 1.5 + piece.radius,
            ),
        );

        gl.bindFramebuffer(gl.FRAMEBUFFER, null);
        gl.viewport(0, 0, gl.drawingBufferWidth, gl.drawingBufferHeight);
        gl.disable(gl.DEPTH_TEST);
        gl.useProgram(this.#programs.sky);
        gl.bindVertexArray(this.#sky.array);
        gl.drawArrays(gl.TRIANGLES, 0, 3);

        const near = clamp(viewpoint.distance / 100, 0.02, 20);
        const split = near * NEAR_PASS_RATIO;
        const seen = terrain.filter(piece => viewpoint.sees(piece.centre, piece.radius));
        // The passes overlap a little, or a seam of sky would show between them.
        this.#drawPass(picture, seen, split * 0.99, Math.max(viewpoint.range, split) * 2);
        this.#drawPass(picture, seen, near, split);
    }

    /**
     * The layout is that of the Scene block.
     * @param {Picture} picture @param {Vector} centre of the shadow map @param {number[]} cssSize
     */
    #setScene({viewpoint, state, hasGround}, centre, cssSize) {
        const plain = state.plainFloats
            ? asPlainFloats(viewpoint.eye)
            : {rounded: [0, 0, 0], error: [0, 0, 0]};
        const scene = new Float32Array(SCENE_FLOATS);
        // prettier-ignore
        scene.set([
            ...viewpoint.right, viewpoint.tanX,
            ...viewpoint.up, viewpoint.tanY,
            ...viewpoint.forward, viewpoint.range,
            ...withinSlab(viewpoint.eye), Number(state.chunks),
            ...centre, shadowRadius(viewpoint),
            ...plain.rounded, Number(state.slabs),
            ...plain.error, 0,
            ...cssSize, 0, 0,
            0, 1 / this.#shadowSize, Number(hasGround),
        ]);
        this.gl.bufferData(this.gl.UNIFORM_BUFFER, scene, this.gl.DYNAMIC_DRAW);
    }

    /**
     * Nearest first, so that hidden ground is not shaded. Frees what is no longer drawn.
     * @param {Mesh[]} meshes @param {Viewpoint} viewpoint
     */
    #place(meshes, {eye}) {
        const current = new Set(meshes);
        for (const [mesh, geometry] of this.#uploaded) {
            if (!current.has(mesh)) {
                geometry.free();
                this.#uploaded.delete(mesh);
            }
        }
        return meshes
            .filter(mesh => mesh.indices.length > 0)
            .map(mesh => {
                const corner = between(eye, mesh.corner);
                const half = scale(mesh.size, 0.5);
                return {mesh, corner, centre: add(corner, half), radius: length(half)};
            })
            .sort((a, b) => length(a.centre) - length(b.centre));
    }

    /** @param {number} near @param {number} far @param {boolean} castingShadows */
    #beginPass(near, far, castingShadows) {
        const {gl} = this;
        gl.bufferSubData(
            gl.UNIFORM_BUFFER,
            PASS_OFFSET_BYTES,
            new Float32Array([near, far, Number(castingShadows)]),
        );
        gl.enable(gl.DEPTH_TEST);
        gl.clear(gl.DEPTH_BUFFER_BIT);
    }

    /** @param {Picture} picture @param {Placed[]} terrain @param {number} near @param {number} far */
    #drawPass({viewpoint, models, lines}, terrain, near, far) {
        const {gl} = this;
        const anySolids = models.reach > near;
        this.#beginPass(near, far, false);
        if (anySolids) {
            this.#drawSolids(this.#programs.solid, models, false);
        }
        this.#drawTerrain(
            this.#programs.ground,
            terrain.filter(
                ({centre, radius}) =>
                    dot(centre, viewpoint.forward) + radius > near &&
                    dot(centre, viewpoint.forward) - radius < far,
            ),
        );

        gl.enable(gl.BLEND);
        gl.depthMask(false);
        if (anySolids) {
            this.#drawSolids(this.#programs.solid, models, true);
        }
        if (lines.count > 0) {
            gl.useProgram(this.#programs.line);
            this.#lines.draw(lines.count);
        }
        gl.depthMask(true);
        gl.disable(gl.BLEND);
    }

    /** @param {WebGLProgram} program @param {Models} models @param {boolean} sensors */
    #drawSolids(program, models, sensors) {
        this.gl.useProgram(program);
        for (const [name, batch] of models.batches) {
            if (batch.count > 0 && name.startsWith('sensor') === sensors) {
                this.#solids.get(name)?.draw(batch.count);
            }
        }
    }

    /** @param {WebGLProgram} program @param {Placed[]} pieces */
    #drawTerrain(program, pieces) {
        const {gl} = this;
        gl.useProgram(program);
        const location = gl.getUniformLocation(program, 'cornerAndBlocky');
        for (const {mesh, corner} of pieces) {
            const geometry =
                this.#uploaded.get(mesh) ??
                new Geometry(gl).withTriangles([3, 3, 3], mesh.vertices, mesh.indices);
            this.#uploaded.set(mesh, geometry);
            gl.uniform4fv(location, [...corner, Number(mesh.blocky)]);
            geometry.draw(1);
        }
    }
}
