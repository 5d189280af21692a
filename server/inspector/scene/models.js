// Dresses bodies for drawing: each becomes one or more rounded solids, placed relative to the eye.

import {between} from '../space/position.js';
import {about, add, compose, length, mix, multiply, rotate} from '../space/vector.js';
import {ASLEEP, CHARACTER, SENSOR, STATIC, VEHICLE} from './frame.js';
import {Instances} from './instances.js';
import {rgb} from './palette.js';
/** @import {Viewpoint} from './camera.js' */
/** @import {Body, Frame} from './frame.js' */
/** @import {Vector} from '../space/vector.js' */

/**
 * @typedef {'box' | 'cabin' | 'wheel' | 'round' | 'roundCoarse' | 'roundTiny'
 *     | 'sensorBox' | 'sensorRound'} MeshName
 */
/** @typedef {{mesh: MeshName, half: Vector, rounding: number, colour: Vector, finish: number}} Solid */

/** How the shader treats a surface. */
export const FINISH = {matte: 0, banded: 1, wheel: 2, glossy: 3, lamp: 4, ghost: 5};

const NEUTRAL = rgb('#c9ced6');
const GLASS = rgb('#1b2736');
const TYRE = rgb('#22252b');
const HEADLAMP = rgb('#fff6d8');
const TAIL_LAMP = rgb('#ff3b30');
// Apparent radii in radians, under which a body gets fewer triangles and loses its trimmings.
const COARSE = 0.02;
const TINY = 0.004;

/** @param {Body} body @param {Vector} colour */
function tinted({flags}, colour) {
    const faded = flags & SENSOR ? 0 : flags & STATIC ? 0.72 : flags & ASLEEP ? 0.25 : 0;
    return faded ? colour.map((value, i) => mix(value, NEUTRAL[i], faded)) : colour;
}

/**
 * The collision shape itself.
 * @param {Body} body @param {Vector} colour @param {number} apparent @returns {Solid}
 */
function hull({form: {box, half}, flags}, colour, apparent) {
    const rounding = box ? Math.min(0.12 * Math.min(...half), 0.06) : half[0];
    if (flags & SENSOR) {
        return {mesh: box ? 'sensorBox' : 'sensorRound', half, rounding, colour, finish: FINISH.ghost};
    }
    if (box) {
        return {mesh: 'box', half, rounding, colour, finish: flags & VEHICLE ? FINISH.glossy : FINISH.matte};
    }
    const mesh = apparent > COARSE ? 'round' : apparent > TINY ? 'roundCoarse' : 'roundTiny';
    return {mesh, half, rounding, colour, finish: flags & CHARACTER ? FINISH.glossy : FINISH.banded};
}

/** @typedef {(solid: Solid, offset: Vector, turn?: Vector) => void} Attach */

/**
 * A visor shows which way it faces.
 * @param {Body} body @param {Attach} attach
 */
function dressCharacter(
    {
        form: {
            half: [radius, reach],
        },
    },
    attach,
) {
    const half = [radius * 0.7, radius * 0.3, radius * 0.45];
    attach({mesh: 'box', half, rounding: radius * 0.2, colour: GLASS, finish: FINISH.glossy}, [
        0,
        reach - radius * 1.05,
        -radius * 0.62,
    ]);
}

/** @param {Body} body @param {Vector} colour @param {Attach} attach */
function dressVehicle({form: {box, half}, wheels}, colour, attach) {
    for (const {centre, radius, steering, rotation} of wheels) {
        const size = [radius * 0.42, radius, radius];
        attach(
            {mesh: 'wheel', half: size, rounding: radius * 0.16, colour: TYRE, finish: FINISH.wheel},
            centre,
            compose(about(1, steering), about(0, -rotation)),
        );
    }
    if (!box) {
        return;
    }
    /**
     * @param {MeshName} mesh @param {Vector} size @param {Vector} offset @param {Vector} paint @param {number} finish
     */
    const trim = (mesh, size, offset, paint, finish) =>
        attach(
            {mesh, half: multiply(half, size), rounding: Math.min(...half) * 0.08, colour: paint, finish},
            multiply(half, offset),
        );
    trim('cabin', [0.9, 0.75, 0.52], [0, 1.65, 0.14], GLASS, FINISH.glossy);
    trim('box', [0.74, 0.1, 0.31], [0, 2.42, 0.19], colour, FINISH.glossy);
    for (const side of [-0.64, 0.64]) {
        trim('box', [0.2, 0.22, 0.02], [side, 0.3, -0.99], HEADLAMP, FINISH.lamp);
        trim('box', [0.22, 0.18, 0.02], [side, 0.35, 0.99], TAIL_LAMP, FINISH.lamp);
    }
}

export class Models {
    /** @type {Map<MeshName, Instances>} */
    batches = new Map();
    /** How far from the eye the farthest solid reaches. */
    reach = 0;

    /**
     * @param {Frame} frame @param {Viewpoint} viewpoint
     * @param {(body: Body) => Vector} colourOf @param {string | null} selected
     */
    fill(frame, viewpoint, colourOf, selected) {
        this.batches.forEach(batch => (batch.count = 0));
        this.reach = 0;
        const anchor = between(viewpoint.eye, frame.anchor);
        for (const body of frame.bodies) {
            const centre = add(anchor, body.place);
            // The margin keeps a body whose shadow may fall into the picture.
            if (viewpoint.sees(centre, body.form.reach * 2 + 8)) {
                this.#addBody(body, centre, tinted(body, colourOf(body)), body.id === selected ? 1 : 0);
            }
        }
    }

    /** @param {Body} body @param {Vector} centre @param {Vector} colour @param {number} glow */
    #addBody(body, centre, colour, glow) {
        const distance = length(centre);
        const apparent = body.form.reach / distance;
        this.reach = Math.max(this.reach, distance + body.form.reach * 2);
        this.#addSolid(hull(body, colour, apparent), centre, body.rotation, glow);
        if (body.flags & (CHARACTER | VEHICLE) && apparent > TINY) {
            /** @type {Attach} */
            const attach = (solid, offset, turn) =>
                this.#addSolid(
                    solid,
                    add(centre, rotate(body.rotation, offset)),
                    turn ? compose(body.rotation, turn) : body.rotation,
                    0,
                );
            if (body.flags & VEHICLE) {
                dressVehicle(body, colour, attach);
            } else {
                dressCharacter(body, attach);
            }
        }
    }

    /** @param {Solid} solid @param {Vector} at @param {Vector} q @param {number} glow */
    #addSolid({mesh, half, rounding, colour, finish}, at, q, glow) {
        let batch = this.batches.get(mesh);
        if (!batch) {
            this.batches.set(mesh, (batch = new Instances(16)));
        }
        // prettier-ignore
        batch.push(at[0], at[1], at[2], rounding, q[0], q[1], q[2], q[3],
            half[0] - rounding, half[1] - rounding, half[2] - rounding, finish, colour[0], colour[1], colour[2], glow);
    }
}
