// A camera that orbits a target, and eases towards where it is told to be.

import {between, insideWorld, moved} from '../space/position.js';
import {add, clamp, cross, dot, length, normalize, scale, turnBetween} from '../space/vector.js';
/** @import {Position} from '../space/position.js' */
/** @import {Vector} from '../space/vector.js' */

const TAN_HALF_HEIGHT = Math.tan((48 / 2) * (Math.PI / 180));
const MIN_DISTANCE = 0.5;
const MAX_DISTANCE = 8000;
const MAX_PITCH = 1.55;
const EASE_SECONDS = 0.09;
// A longer move is a cut, since nothing would be loaded on the way.
const MAX_GLIDE = 400;
const GROUND_CLEARANCE = 0.6;

/** Where the eye is for one picture. Everything is drawn relative to it. */
export class Viewpoint {
    /**
     * @param {Position} target
     * @param {number} yaw
     * @param {number} pitch
     * @param {number} distance
     * @param {number} aspect
     */
    constructor(target, yaw, pitch, distance, aspect) {
        this.target = target;
        this.distance = distance;
        this.forward = [-Math.sin(yaw) * Math.cos(pitch), -Math.sin(pitch), -Math.cos(yaw) * Math.cos(pitch)];
        this.right = [Math.cos(yaw), 0, -Math.sin(yaw)];
        this.up = cross(this.right, this.forward);
        this.eye = moved(target, scale(this.forward, -distance));
        this.tanX = TAN_HALF_HEIGHT * aspect;
        this.tanY = TAN_HALF_HEIGHT;
        /** Where the fog is complete. */
        this.range = Math.max(1400, distance * 16);
    }

    /**
     * Whether any of a sphere is in the picture.
     * @param {Vector} centre from the eye @param {number} radius
     */
    sees(centre, radius) {
        const depth = dot(centre, this.forward);
        return (
            Math.abs(dot(centre, this.right)) - depth * this.tanX < radius * Math.sqrt(1 + this.tanX ** 2) &&
            Math.abs(dot(centre, this.up)) - depth * this.tanY < radius * Math.sqrt(1 + this.tanY ** 2)
        );
    }

    /**
     * X and Y from -1 to 1, rightwards and upwards.
     * @param {Vector} point from the eye
     */
    project(point) {
        const depth = dot(point, this.forward);
        return [dot(point, this.right) / (depth * this.tanX), dot(point, this.up) / (depth * this.tanY)];
    }

    /**
     * The direction through a point of the picture.
     * @param {Vector} point as project gives it
     */
    rayThrough([x, y]) {
        return normalize(add(add(this.forward, this.right, x * this.tanX), this.up, y * this.tanY));
    }
}

export class Camera {
    yaw = 0.6;
    pitch = 0.33;
    distance = 40;
    /** How far what is shown still trails each of those, and the target. */
    #lag = {yaw: 0, pitch: 0, zoom: 0, target: [0, 0, 0]};

    /** @param {Position} target */
    constructor(target) {
        this.target = target;
    }

    /** @param {number} yaw @param {number} pitch */
    orbit(yaw, pitch) {
        const limited = clamp(this.pitch + pitch, -MAX_PITCH, MAX_PITCH);
        this.#lag.yaw -= yaw;
        this.#lag.pitch -= limited - this.pitch;
        this.yaw += yaw;
        this.pitch = limited;
    }

    /**
     * Swings part of the way round to a heading.
     * @param {number} yaw @param {number} share
     */
    swingTowards(yaw, share) {
        const turn = turnBetween(this.yaw, yaw);
        if (Math.abs(turn) > 0.01) {
            this.orbit(turn * share, 0);
        }
    }

    /** @param {number} distance */
    zoomTo(distance) {
        const limited = clamp(distance, MIN_DISTANCE, MAX_DISTANCE);
        this.#lag.zoom += Math.log(this.distance / limited);
        this.distance = limited;
    }

    /** @param {Position} target */
    glideTo(target) {
        const trail = add(this.#lag.target, between(target, this.target));
        this.#lag.target = length(trail) < MAX_GLIDE ? trail : [0, 0, 0];
        this.target = insideWorld(target);
    }

    /**
     * Moves the target level with the ground.
     * @param {Vector} step rightwards, upwards and forwards
     */
    pan([right, up, forward]) {
        const [sin, cos] = [Math.sin(this.yaw), Math.cos(this.yaw)];
        this.glideTo(moved(this.target, [right * cos - forward * sin, up, -right * sin - forward * cos]));
    }

    /**
     * Returns whether it is still on its way.
     * @param {number} seconds
     */
    ease(seconds) {
        const {yaw, pitch, zoom, target} = this.#lag;
        const decay = Math.exp(-seconds / EASE_SECONDS);
        const left =
            decay * (Math.abs(yaw) + Math.abs(pitch) + Math.abs(zoom) + length(target) / this.distance);
        const keep = left > 0.001 ? decay : 0;
        this.#lag = {yaw: yaw * keep, pitch: pitch * keep, zoom: zoom * keep, target: scale(target, keep)};
        return keep > 0;
    }

    /**
     * The eye stays out of the ground, unless the target is under it too.
     * @param {number} aspect @param {(position: Position) => number} heightAboveGround
     */
    viewpoint(aspect, heightAboveGround) {
        const target = moved(this.target, this.#lag.target);
        const yaw = this.yaw + this.#lag.yaw;
        const pitch = this.pitch + this.#lag.pitch;
        const distance = this.distance * Math.exp(this.#lag.zoom);
        const free = new Viewpoint(target, yaw, pitch, distance, aspect);
        const lift = GROUND_CLEARANCE - heightAboveGround(free.eye);
        if (lift <= 0 || heightAboveGround(target) < -1) {
            return free;
        }
        const raised = Math.asin(Math.min(Math.sin(pitch) + lift / distance, Math.sin(MAX_PITCH)));
        return new Viewpoint(target, yaw, raised, distance, aspect);
    }
}
