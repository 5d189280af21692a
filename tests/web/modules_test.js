// The page's arithmetic, run in the browser on the modules as they are served.

import assert from 'node:assert/strict';
import {open} from './support/browser.js';
import {scenario} from './support/scenario.js';
import {serve} from './support/server.js';

async function bareInspector(scope, world = {}) {
    const server = await serve(scope, world);
    return {server, page: (await open(scope, server, {token: null})).page};
}

scenario('coordinates are read as the server reads them, and written back without loss', async scope => {
    const texts = [
        '0',
        '-0.000001',
        '31.9999999',
        '-32',
        '1e15',
        '-1.25e-3',
        '9007199254740993.25',
        '-4611686018427387903.999',
        '123456789.987654321',
    ];
    const {server, page} = await bareInspector(scope, {
        entities: texts.map(text => ({position: [text, 0, 0]})),
    });
    const read = await page.evaluate(async all => {
        const {formatPosition, parsePosition} = await import('./space/position.js');
        return all.map(text => {
            const {chunk, local} = parsePosition(formatPosition(parsePosition([text, '0', '0'])));
            return [String(chunk[0]), local[0]];
        });
    }, texts);
    const {items} = await server.get('v1/entities');
    assert.deepEqual(
        read,
        items.map(({chunk, local}) => [chunk[0], Math.fround(local[0])]),
    );
});

scenario('motion between frames is even, across chunks at 10^15 m, and a teleport is a cut', async scope => {
    const {page} = await bareInspector(scope);
    const {path, afterTeleport} = await page.evaluate(async () => {
        const [{Playback}, {decodeFrame}] = await Promise.all([
            import('./scene/playback.js'),
            import('./scene/frame.js'),
        ]);
        const base = 31250000000000n;
        const frameAt = (tick, metres) => {
            const chunk = [String(base + BigInt(Math.floor(metres / 32))), '0', '0'];
            return decodeFrame({
                tick,
                centre: {chunk},
                chunks: [chunk],
                kinds: ['k'],
                shapes: [{type: 'sphere', radius: 1}],
                wheels: [],
                entities: {
                    id: ['1'],
                    kind: [0],
                    shape: [0],
                    chunk: [0],
                    flags: [0],
                    local: [(metres % 32) * 2 ** 19, 0, 0],
                    rotation: [0, 0, 0, 32767],
                },
            });
        };
        const playback = new Playback(60);
        const shownAt = ms => {
            const {anchor, bodies} = playback.at(ms);
            return Number(anchor.chunk[0] - base) * 32 + bodies[0].place[0];
        };
        // 60 m/s, with a frame every 50 ms and a picture every 10.
        const shown = Array.from({length: 200}, (_, i) => {
            if (i % 5 === 0) {
                playback.add(frameAt(i * 0.6, Math.round(i * 0.6)), false, i * 10);
            }
            return shownAt(i * 10);
        });
        playback.add(frameAt(120, 5000), false, 2000);
        return {path: shown, afterTeleport: [2000, 2020, 2040, 2060, 2080].map(shownAt)};
    });
    for (let i = 50; i < path.length; i++) {
        assert.ok(Math.abs(path[i] - path[i - 1] - 0.6) < 0.01, `picture ${i}`);
    }
    assert.deepEqual(
        afterTeleport.filter(metres => metres > 117 && metres < 5000),
        [],
    );
    assert.equal(afterTeleport.at(-1), 5000);
});

scenario('each face between a solid voxel and air is in exactly one chunk’s mesh', async scope => {
    const box = (min, max, material) => ({min, max, material});
    const {server, page} = await bareInspector(scope, {
        terrain: {type: 'flat', height: 0},
        voxels: [
            box([-2, 4, -2], [1, 6, 2], 2), // afloat across four chunks: 4 by 3 by 5
            box([30, -3, 5], [31, -1, 7], 0), // a pit against a chunk that is not edited: 2 by 3 by 3
        ],
    });
    const chunks = await Promise.all(
        (await server.get('v1/terrain/edits?near=0,0,0')).items.map(({chunk}) => {
            const [min, max] = [-1, 32].map(offset => chunk.map(index => index * 32 + offset));
            return server.get(`v1/voxels?min=${min}&max=${max}`);
        }),
    );
    const faces = await page.evaluate(async all => {
        const {VoxelChunk} = await import('./terrain/voxel_chunk.js');
        return all.map(
            voxels =>
                new VoxelChunk(null, voxels, {material: () => [1, 1, 1]}, true, false).mesh.indices.length /
                6,
        );
    }, chunks);
    assert.equal(
        faces.reduce((a, b) => a + b),
        2 * (4 * 3 + 3 * 5 + 4 * 5) + (2 * 3 + 2 * (2 + 3) * 3),
    );
});

scenario('a long run at the end of an array is folded, and a vector is not', async scope => {
    const {page} = await bareInspector(scope);
    const shown = await page.evaluate(async () => {
        const {rowsOf} = await import('./ui/format.js');
        const fields = {
            gates: ['1', null, '2', ...Array(6).fill(null)],
            course: Array(5).fill([0, 0, 0]),
            colour: [1, 1, 1, 1],
            none: [],
        };
        return rowsOf(fields).map(row => row.cells[1]);
    });
    assert.deepEqual(shown, ['1, –, 2, – × 6', '(0, 0, 0) × 5', '1, 1, 1, 1', '']);
});
