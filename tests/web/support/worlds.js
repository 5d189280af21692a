// Worlds, and tests of colour, that several test files use.

import {dirname, join} from 'node:path';
import {FARFIELD} from './server.js';

export const FLAT = {type: 'flat', height: 0};

export const fixedBox = (name, position, half = [1, 1, 1]) => ({
    name,
    position,
    motion: 'kinematic',
    shape: {type: 'box', half_extents: half},
});

/** A game that counts ticks in the fields of entity 1, and reports each command as an event. */
export const tallyWorld = (settings = {}) => ({
    entities: [{name: 'dial', kind: 'dial', gravity_scale: 0, velocity: [6, 0, 0]}],
    game: {module: join(dirname(FARFIELD), 'tests/modules/tally.so'), settings},
});

export const isGreen = ([r, g, b]) => g > r + 15 && g > b + 15;
export const isBrick = ([r, g, b]) => r > g * 1.4 && g > b * 0.9;
export const isPink = ([r, g, b]) => r > g + 50 && b > g + 15;
/** The colour of the first kind of body. */
export const isAzure = ([r, g, b]) => b > r * 2.2 && g > r * 1.7 && b > 110;
