// Makes recordings for tests.

import {join} from 'node:path';
import {farfield} from './server.js';

let made = 0;

/** Runs a world with some commands, and gives the trace's path. */
export async function record(scope, world, ticks, commands = []) {
    const trace = join(scope.folder, `run-${++made}.trace`);
    const lines = scope.write('commands.jsonl', commands.map(each => `${JSON.stringify(each)}\n`).join(''));
    const file = scope.write('world.json', JSON.stringify(world));
    await farfield('run', file, '--ticks', ticks, '--trace', trace, '--commands', lines);
    return trace;
}

export const gameCommand = (tick, json) => ({
    tick,
    type: 'game',
    between_ticks: true,
    data: Buffer.from(JSON.stringify(json)).toString('hex'),
});

/** Gives a paused server three traces of 100 ticks, with `atKeyframe` called at the start of each, and stops it. */
export async function playThreeTraces(server, atKeyframe = () => {}) {
    for (let part = 0; part < 3; part++) {
        await atKeyframe(part);
        await server.post('v1/step', {ticks: 100});
        if (part < 2) {
            await server.post('v1/save');
        }
    }
    await server.stop();
    return server.data;
}
