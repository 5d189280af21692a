// A growing list of instances, each a fixed number of floats, ready to be uploaded.

export class Instances {
    count = 0;
    #data = new Float32Array(1024);

    /** @param {number} stride floats in one instance */
    constructor(stride) {
        this.stride = stride;
    }

    get floats() {
        return this.#data.subarray(0, this.count * this.stride);
    }

    /** @param {...number} values */
    push(...values) {
        const at = this.count++ * this.stride;
        if (at + this.stride > this.#data.length) {
            const larger = new Float32Array(this.#data.length * 2);
            larger.set(this.#data);
            this.#data = larger;
        }
        this.#data.set(values, at);
    }
}
