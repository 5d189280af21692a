// The GLSL programs. Every position in them is relative to the eye.

import {CHUNK_COLOUR, SLAB_COLOUR} from '../scene/guides.js';
import {FINISH} from '../scene/models.js';
import {cross, normalize} from '../space/vector.js';

/** Towards the sun, and two axes across its light. */
export const SUN = normalize([-0.42, 0.56, 0.71]);
export const SUN_RIGHT = normalize(cross([0, 1, 0], SUN));
export const SUN_UP = cross(SUN, SUN_RIGHT);

/** @param {number[]} vector */
const vec3 = vector => `vec3(${vector.map(value => value.toFixed(7))})`;

// The block is filled by Renderer.
const COMMON = `#version 300 es
precision highp float;
precision highp int;
layout(std140) uniform Scene {
    vec3 right; float tanX;
    vec3 up; float tanY;
    vec3 forward; float range;
    vec3 eyeInSlab; float showChunks;
    vec3 shadowCentre; float shadowRadius;
    vec3 plainEye; float showSlabs;
    vec3 plainError; float opaqueZero;
    vec2 pixelsAcross; float near; float far;
    float castingShadows; float shadowTexel; float hasGround;
};
const vec3 SUN = ${vec3(SUN)};

vec3 inSunlight(vec3 point) {
    vec3 offset = (point - shadowCentre) / shadowRadius;
    return vec3(dot(offset, ${vec3(SUN_RIGHT)}), dot(offset, ${vec3(SUN_UP)}), dot(offset, SUN) * -0.25);
}
`;

const VERTEX = `${COMMON}
// With plain floats on, a point goes through its global coordinates. Otherwise both uniforms are zero.
// The detour through bits keeps a compiler from cancelling the sum and the difference.
vec3 placed(vec3 point) {
    vec3 global = (point + plainError) + plainEye;
    return intBitsToFloat(floatBitsToInt(global) | int(opaqueZero)) - plainEye;
}

vec4 project(vec3 point) {
    if (castingShadows > 0.0) {
        return vec4(inSunlight(point), 1.0);
    }
    float depth = dot(point, forward);
    return vec4(dot(point, right) / tanX, dot(point, up) / tanY,
                (depth * (far + near) - 2.0 * far * near) / (far - near), depth);
}
`;

const FRAGMENT = `${COMMON}
uniform highp sampler2DShadow shadows;
out vec4 pixel;

// Light is added up in squared colours, which is close to linear and cheap to undo.
vec3 sky(vec3 direction) {
    float height = direction.y;
    float rise = max(height, 0.0);
    vec3 colour = mix(vec3(0.80, 0.76, 0.72), vec3(0.42, 0.60, 0.82), rise / (rise + 0.05));
    colour = mix(colour, vec3(0.08, 0.22, 0.60), rise / (rise + 0.45));
    float fall = max(-height, 0.0);
    vec3 depths = mix(vec3(0.14, 0.24, 0.48), vec3(0.008, 0.016, 0.05), min(fall / (fall + 0.1) * 1.15, 1.0));
    colour = mix(colour, mix(depths, vec3(0.5, 0.58, 0.7), hasGround), 1.0 - exp(-30.0 * fall));
    float glow = max(dot(direction, SUN), 0.0);
    return colour + vec3(0.3, 0.2, 0.08) * glow * glow * glow * glow;
}

float fogAt(vec3 point) {
    float share = min(length(point) / range, 1.0);
    return 1.0 - (1.0 - share) * (1.0 - share * share);
}

float sunlight(vec3 point, vec3 normal) {
    float facing = dot(normal, SUN);
    vec3 at = inSunlight(point + normal * shadowRadius * shadowTexel * 3.5);
    float outside = smoothstep(0.8, 1.0, max(max(abs(at.x), abs(at.y)), abs(at.z)));
    if (facing <= 0.0 || outside >= 1.0) {
        return max(facing, 0.0);
    }
    at = at * 0.5 + 0.5;
    vec3 d = vec3(0.7, -0.7, 0.0) * shadowTexel;
    float lit = textureLod(shadows, at + d.xxz, 0.0) + textureLod(shadows, at + d.xyz, 0.0) +
                textureLod(shadows, at + d.yxz, 0.0) + textureLod(shadows, at + d.yyz, 0.0);
    return facing * mix(lit * 0.25, 1.0, outside);
}

vec3 lighting(vec3 normal, float sun) {
    return mix(vec3(0.30, 0.28, 0.28), vec3(0.36, 0.44, 0.60), normal.y * 0.5 + 0.5) + vec3(1.05, 0.92, 0.70) * sun;
}

vec3 finished(vec3 light, vec3 point) {
    return sqrt(mix(light, sky(normalize(point)), fogAt(point)));
}
`;

/** @typedef {{vertex: string, fragment: string}} Sources */

export const SKY = {
    vertex: `${COMMON}
out vec3 direction;
void main() {
    vec2 corner = vec2(gl_VertexID & 1, gl_VertexID >> 1) * 4.0 - 1.0;
    direction = forward + right * corner.x * tanX + up * corner.y * tanY;
    gl_Position = vec4(corner, 0.0, 1.0);
}`,
    fragment: `${FRAGMENT}
in vec3 direction;
void main() {
    vec3 unit = normalize(direction);
    pixel = vec4(sqrt(sky(unit) + smoothstep(0.9990, 0.9997, dot(unit, SUN))), 1.0);
}`,
};

// A solid is a core that is swollen by a radius: a point gives a sphere, a line a capsule, a box a bevelled box.
export const SOLID = {
    vertex: `${VERTEX}
layout(location = 0) in vec3 corner;
layout(location = 1) in vec3 outward;
layout(location = 2) in vec4 centreAndRadius;
layout(location = 3) in vec4 rotation;
layout(location = 4) in vec4 coreAndFinish;
layout(location = 5) in vec4 colourAndGlow;
out vec3 point, normal, own;
flat out vec4 paint;
flat out int finish;

vec3 rotated(vec3 v) {
    return v + 2.0 * cross(rotation.xyz, cross(rotation.xyz, v) + rotation.w * v);
}

void main() {
    vec3 offset = corner * coreAndFinish.xyz + outward * centreAndRadius.w;
    own = offset / (coreAndFinish.xyz + centreAndRadius.w);
    point = placed(centreAndRadius.xyz + rotated(offset));
    normal = rotated(outward);
    paint = colourAndGlow;
    finish = int(coreAndFinish.w);
    gl_Position = project(point);
}`,
    fragment: `${FRAGMENT}
in vec3 point, normal, own;
flat in vec4 paint;
flat in int finish;

float below(float edge, float value) {
    return clamp((edge - value) / max(fwidth(value), 1e-5) + 0.5, 0.0, 1.0);
}

void main() {
    vec3 n = normalize(normal);
    vec3 view = normalize(point);
    vec3 colour = paint.rgb * paint.rgb;
    // A band and spokes show how a round thing turns.
    float band = below(0.16, abs(own.y));
    float hub = below(0.6, length(own.yz)) * (1.0 - 0.7 * below(0.09, min(abs(own.y), abs(own.z))));
    float marking = finish == ${FINISH.banded} ? band * 0.8 : finish == ${FINISH.wheel} ? hub * 0.7 : 0.0;
    colour = mix(colour, vec3(0.85), marking);

    float sun = sunlight(point, n);
    float rim = 1.0 - abs(dot(n, view));
    float gloss = finish == ${FINISH.glossy} ? 1.0 : finish == ${FINISH.banded} ? 0.6 : 0.15;
    vec3 light = colour * lighting(n, sun) * 0.92;
    light += gloss * (pow(max(dot(n, normalize(SUN - view)), 0.0), 60.0) * sun * 0.6 +
                      sky(reflect(view, n)) * (0.03 + 0.3 * rim * rim * rim));
    light = finish >= ${FINISH.lamp} ? colour : light;
    light += paint.a * vec3(1.0, 0.55, 0.12) * (0.04 + 0.3 * rim * rim * rim);
    pixel = vec4(finished(light, point), finish == ${FINISH.ghost} ? 0.16 + 0.25 * rim * rim : 1.0);
}`,
};

export const GROUND = {
    vertex: `${VERTEX}
layout(location = 0) in vec3 offset;
layout(location = 1) in vec3 outward;
layout(location = 2) in vec3 tint;
uniform vec4 cornerAndBlocky;
out vec3 point, normal, colour;
flat out float blocky;
void main() {
    point = placed(cornerAndBlocky.xyz + offset);
    normal = outward;
    colour = tint * tint;
    blocky = cornerAndBlocky.w;
    gl_Position = project(point);
}`,
    fragment: `${FRAGMENT}
in vec3 point, normal, colour;
flat in float blocky;

// How much of this pixel is on a line of a grid. Lines fade out before they crowd.
float grid(vec2 at, vec2 perPixel, float spacing, float width) {
    vec2 pixels = abs(fract(at / spacing + 0.5) - 0.5) * spacing / perPixel;
    vec2 line = clamp(width * 0.5 + 0.5 - pixels, 0.0, 1.0) * (1.0 - smoothstep(0.01, 0.15, perPixel / spacing));
    // A voxel's side may lie in a line's plane, and is not to be painted all over.
    line *= 1.0 - step(0.99, abs(normal.xz));
    return max(line.x, line.y);
}

void main() {
    vec3 n = normalize(normal);
    vec3 at = point + eyeInSlab;
    vec2 perPixel = max(fwidth(point.xz), 1e-6);
    vec3 voxel = mod(floor(at - n * 0.5), 64.0);
    float speckle = fract(dot(voxel * voxel.yzx + voxel, vec3(0.7549, 0.5698, 0.3819))) - 0.5;
    float ruled = 0.07 * grid(at.xz, perPixel, 1.0, 1.0) + 0.12 * grid(at.xz, perPixel, 8.0, 1.0);
    float sides = 0.3 * (1.0 - abs(n.y));
    vec3 light = colour * (1.0 + mix(-ruled, speckle * 0.14 - sides, blocky)) * lighting(n, sunlight(point, n));
    float chunks = showChunks * grid(at.xz, perPixel, 32.0, 1.2) * (1.0 - smoothstep(0.03, 0.3, length(point) / range));
    float slabs = showSlabs * grid(at.xz, perPixel, 2048.0, 2.0);
    light = mix(light, ${vec3(CHUNK_COLOUR.map(value => value ** 2))}, 0.4 * chunks);
    light = mix(light, ${vec3(SLAB_COLOUR.map(value => value ** 2))}, 0.85 * slabs);
    pixel = vec4(finished(light, point), 1.0);
}`,
};

// Each line is a strip of two triangles, since WebGL's own lines are one device pixel wide.
export const LINE = {
    vertex: `${VERTEX}
layout(location = 0) in vec3 start;
layout(location = 1) in vec3 end;
layout(location = 2) in vec4 tint;
layout(location = 3) in float width;
out vec3 point;
flat out vec4 colour;

vec3 inFront(vec3 from, vec3 to) {
    float behind = near * 0.5 - dot(from, forward);
    return behind > 0.0 ? mix(from, to, min(behind / max(dot(to - from, forward), 1e-9), 1.0)) : from;
}

void main() {
    vec3 from = inFront(placed(start), placed(end));
    vec3 to = inFront(placed(end), placed(start));
    vec4 a = project(from), b = project(to);
    vec2 along = normalize((b.xy / b.w - a.xy / a.w) * pixelsAcross + 1e-9);
    point = gl_VertexID < 2 ? from : to;
    colour = tint;
    // Drawn a little nearer than it is, a line on a surface does not flicker.
    gl_Position = project(point * 0.998);
    float side = (gl_VertexID & 1) == 0 ? width : -width;
    gl_Position.xy += vec2(-along.y, along.x) / pixelsAcross * side * gl_Position.w;
}`,
    fragment: `${FRAGMENT}
in vec3 point;
flat in vec4 colour;
void main() {
    pixel = vec4(colour.rgb, colour.a * (1.0 - fogAt(point)));
}`,
};

/**
 * For the shadow map, which needs only depth.
 * @param {Sources} sources @returns {Sources}
 */
export const depthOnly = ({vertex}) => ({vertex, fragment: '#version 300 es\nvoid main() {}'});
