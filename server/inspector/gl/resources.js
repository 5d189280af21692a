// Makes WebGL's programs, vertex arrays and shadow map.

/** @import {Sources} from './shaders.js' */

/** @param {WebGL2RenderingContext} gl @param {Sources} sources */
export function createProgram(gl, {vertex, fragment}) {
    const program = gl.createProgram();
    const shaders = [gl.VERTEX_SHADER, gl.FRAGMENT_SHADER].flatMap(type => gl.createShader(type) ?? []);
    shaders.forEach((shader, i) => {
        gl.shaderSource(shader, [vertex, fragment][i]);
        gl.compileShader(shader);
        gl.attachShader(program, shader);
    });
    gl.linkProgram(program);
    if (!gl.getProgramParameter(program, gl.LINK_STATUS) && !gl.isContextLost()) {
        const logs = [...shaders.map(shader => gl.getShaderInfoLog(shader)), gl.getProgramInfoLog(program)];
        throw new Error(`a shader did not compile: ${logs.join(' ')}`);
    }
    return program;
}

/** A vertex array with the buffers that it reads. */
export class Geometry {
    indexCount = 0;
    /** @type {WebGLBuffer[]} */
    #buffers = [];
    #nextLocation = 0;

    /** @param {WebGL2RenderingContext} gl */
    constructor(gl) {
        this.gl = gl;
        this.array = gl.createVertexArray();
    }

    /** @param {number[]} sizes floats in each attribute @param {Float32Array} vertices @param {Uint32Array} indices */
    withTriangles(sizes, vertices, indices) {
        const {gl} = this;
        this.#addAttributes(sizes, 0);
        gl.bufferData(gl.ARRAY_BUFFER, vertices, gl.STATIC_DRAW);
        this.#addBuffer(gl.ELEMENT_ARRAY_BUFFER);
        gl.bufferData(gl.ELEMENT_ARRAY_BUFFER, indices, gl.STATIC_DRAW);
        this.indexCount = indices.length;
        return this;
    }

    /**
     * Call it last.
     * @param {number[]} sizes
     */
    withInstances(sizes) {
        this.#addAttributes(sizes, 1);
        return this;
    }

    /** @param {Float32Array} floats */
    setInstances(floats) {
        this.gl.bindBuffer(this.gl.ARRAY_BUFFER, this.#buffers[this.#buffers.length - 1]);
        this.gl.bufferData(this.gl.ARRAY_BUFFER, floats, this.gl.DYNAMIC_DRAW);
    }

    /** @param {number} instances */
    draw(instances) {
        const {gl} = this;
        gl.bindVertexArray(this.array);
        if (this.indexCount) {
            gl.drawElementsInstanced(gl.TRIANGLES, this.indexCount, gl.UNSIGNED_INT, 0, instances);
        } else {
            gl.drawArraysInstanced(gl.TRIANGLE_STRIP, 0, 4, instances);
        }
    }

    free() {
        this.gl.deleteVertexArray(this.array);
        this.#buffers.forEach(buffer => this.gl.deleteBuffer(buffer));
    }

    /** @param {number} target */
    #addBuffer(target) {
        const buffer = this.gl.createBuffer();
        this.#buffers.push(buffer);
        this.gl.bindBuffer(target, buffer);
    }

    /** @param {number[]} sizes @param {number} divisor */
    #addAttributes(sizes, divisor) {
        const {gl} = this;
        gl.bindVertexArray(this.array);
        this.#addBuffer(gl.ARRAY_BUFFER);
        const stride = sizes.reduce((a, b) => a + b) * 4;
        let offset = 0;
        for (const size of sizes) {
            gl.enableVertexAttribArray(this.#nextLocation);
            gl.vertexAttribPointer(this.#nextLocation, size, gl.FLOAT, false, stride, offset);
            gl.vertexAttribDivisor(this.#nextLocation++, divisor);
            offset += size * 4;
        }
    }
}

/**
 * Leaves its texture bound to unit 0, and returns its framebuffer.
 * @param {WebGL2RenderingContext} gl @param {number} size
 */
export function createShadowMap(gl, size) {
    const texture = gl.createTexture();
    gl.bindTexture(gl.TEXTURE_2D, texture);
    gl.texStorage2D(gl.TEXTURE_2D, 1, gl.DEPTH_COMPONENT32F, size, size);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.LINEAR);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_COMPARE_MODE, gl.COMPARE_REF_TO_TEXTURE);
    const framebuffer = gl.createFramebuffer();
    gl.bindFramebuffer(gl.FRAMEBUFFER, framebuffer);
    gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.DEPTH_ATTACHMENT, gl.TEXTURE_2D, texture, 0);
    return framebuffer;
}
