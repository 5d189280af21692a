// What the 3D view draws, judged by its pixels.

import assert from 'node:assert/strict';
import {open} from './support/browser.js';
import {scenario} from './support/scenario.js';
import {eventually, serve} from './support/server.js';
import {FLAT, fixedBox, isAzure, isBrick, isGreen, isPink} from './support/worlds.js';

const BRICK = [{id: 10, name: 'brick'}];

const sceneAt = origin => ({
    seed: 5,
    origin,
    materials: BRICK,
    terrain: {type: 'hills', material: 'grass'},
    voxels: [{min: [-5, -2, -5], max: [-3, 2, -4], material: 'brick'}],
    entities: [
        {kind: 'crate', shape: {type: 'box'}, position: [0.3, 2, 0.1], rotation: [1, 2, 3, 4]},
        {kind: 'ball', position: [2.1, 2, 1.7]},
        {kind: 'pin', shape: {type: 'capsule'}, position: [-2, 2, 2]},
        {kind: 'person', character: {}, position: [0, 2, 3]},
        {kind: 'car', vehicle: {}, position: [3, 1.5, -3]},
    ],
});

/** Pictures of a scene after half a second, drawn as usual and with plain floats. */
async function picturesAt(scope, origin) {
    const server = await serve(scope, sceneAt(origin));
    await server.post('v1/step', {ticks: 30});
    const inspector = await open(scope, server);
    const steady = await inspector.picture();
    await inspector.press('x');
    const note = await inspector.shows('#note-floats', /apart/);
    const plain = await inspector.picture();
    await inspector.leave();
    return {steady, plain, note};
}

scenario(
    'the picture at 10^15 m is the picture at the origin, unless it is drawn with plain floats',
    async scope => {
        const near = await picturesAt(scope, [0, 0, 0]);
        const far = await picturesAt(scope, ['1000000000000000', '-1000000000000000', '1000000000000000']);
        assert.ok(near.steady.share(isGreen) > 0.3, 'hills');
        assert.ok(near.steady.share(isBrick) > 0.005, 'the wall');
        assert.ok(near.steady.share(isAzure) > 0.001, 'the crate');
        assert.equal(far.steady.difference(near.steady), 0);

        assert.ok(near.plain.share(isGreen) > 0.3);
        assert.equal(far.plain.share(isGreen), 0);
        assert.match(far.note, /67,100 km/);
    },
);

scenario('voxel ground is drawn, and follows edits', async scope => {
    const server = await serve(scope, {seed: 2, materials: BRICK, terrain: {type: 'voxel', amplitude: 8}});
    const inspector = await open(scope, server);
    await inspector.shows('#note-bodies', 'No bodies near here.');
    const before = await inspector.picture();
    assert.ok(before.share(isGreen) > 0.2);
    assert.ok(!isBrick(before.at(0.5, 0.45)));

    await server.post('v1/voxels', {min: [-4, -4, -4], max: [4, 8, 4], material: 'brick'});
    await eventually(async () => assert.ok(isBrick((await inspector.picture()).at(0.5, 0.45))));
});

scenario('ground that comes out of the fog does not coarsen the ground that is near', async scope => {
    const server = await serve(scope, {terrain: FLAT});
    const {page} = await open(scope, server, {token: null});
    const finest = await page.evaluate(
        async world => {
            const modules = ['terrain/terrain', 'scene/camera', 'space/position'];
            const [{Terrain}, {Viewpoint}, {atMetres}] = await Promise.all(
                modules.map(name => import(`./${name}.js`)),
            );
            const level = Array(35 * 35).fill(1);
            const api = {get: async () => ({heights: level, materials: level})};
            const terrain = new Terrain(api, world, {material: () => [1, 1, 1]}, () => {});
            const finestAt = x => {
                terrain.choose(new Viewpoint(atMetres([x, 0n, 1024n]), 0, 1.5, 10, 1));
                return Math.min(...terrain.meshes.map(mesh => mesh.size[0]));
            };
            while (finestAt(640n) > 32 || terrain.busy) {
                await new Promise(done => setTimeout(done));
            }
            // The fog is 1,400 m off, so this step brings the tiles past 2,048 m into it.
            return {side: finestAt(656n), loading: terrain.busy};
        },
        await server.get('v1/world'),
    );
    assert.deepEqual(finest, {side: 32, loading: true});
});

scenario('a hole in smooth ground shows what is in it, and borders can be switched off', async scope => {
    const server = await serve(scope, {
        terrain: {...FLAT, material: 'grass'},
        entities: [fixedBox('buried', [0, -3, 0])],
    });
    const inspector = await open(scope, server);
    await inspector.settled();
    await inspector.goTo('0, -3, 0');
    await inspector.drag([0.5, 0.2], [0.5, 0.9]);
    const whole = await inspector.picture();
    assert.equal(whole.share(isAzure), 0);
    assert.ok(whole.share(isPink) > 0.002, 'four slabs meet at the origin');

    await inspector.press('b');
    const withoutSlabs = await inspector.picture();
    assert.equal(withoutSlabs.share(isPink), 0);
    await inspector.press('c');
    assert.ok((await inspector.picture()).difference(withoutSlabs) > 0.002);

    await server.post('v1/voxels', {min: [-4, -5, -4], max: [3, 0, 3], material: 0});
    await eventually(async () => assert.ok(isAzure((await inspector.picture()).at(0.5, 0.5))));
});

scenario('near and far bodies hide each other rightly, and a lost context comes back', async scope => {
    const server = await serve(scope, {entities: [fixedBox('near', [0, 0, 0], [0.5, 0.5, 0.5])]});
    const inspector = await open(scope, server);
    await inspector.settled();
    await inspector.press('b', 'c');
    const alone = await inspector.picture();
    assert.ok(isAzure(alone.at(0.5, 0.5)));

    // Two walls 5 cm apart, some 400 m behind it: the second kind's colour must hide the third's everywhere.
    const wall = (kind, z) => ({...fixedBox('', [0, 0, z], [600, 600, 1]), kind});
    await server.post('v1/entities', wall('front', -300));
    const walled = await eventually(async () => {
        const picture = await inspector.picture();
        assert.ok(picture.difference(alone) > 0.5);
        return picture;
    });
    assert.deepEqual(walled.at(0.5, 0.5), alone.at(0.5, 0.5));
    await server.post('v1/entities', wall('back', -300.05));
    await inspector.shows('#kinds', /back/);
    const doubled = await inspector.picture();
    assert.ok(doubled.difference(walled) < 0.01);

    await inspector.page.evaluate(async () => {
        const canvas = document.getElementById('view');
        const extension = canvas.getContext('webgl2').getExtension('WEBGL_lose_context');
        const after = (event, act) =>
            new Promise(done => {
                canvas.addEventListener(event, () => setTimeout(done));
                act();
            });
        await after('webglcontextlost', () => extension.loseContext());
        await after('webglcontextrestored', () => extension.restoreContext());
    });
    assert.equal((await inspector.picture()).difference(doubled), 0);
});

scenario('an empty world says so, and nothing is drawn again while nothing changes', async scope => {
    const server = await serve(scope, {}, {running: true});
    const inspector = await open(scope, server, {
        prepare: () => {
            const {clear} = WebGL2RenderingContext.prototype;
            WebGL2RenderingContext.prototype.clear = function (mask) {
                window.clears = (window.clears ?? 0) + 1;
                clear.call(this, mask);
            };
        },
    });
    await inspector.shows('#note-bodies', 'No bodies near here.');
    await inspector.shows('#state', 'Live');
    await inspector.settled();
    const clears = await inspector.page.evaluate(() => window.clears);
    const views = () => inspector.requests.filter(url => url.includes('v1/view')).length;
    const seen = views();
    await eventually(() => assert.ok(views() > seen + 5));
    assert.ok(clears > 0);
    assert.equal(await inspector.page.evaluate(() => window.clears), clears);
});

scenario('of 100,000 bodies the nearest are drawn, and all are on the map', async scope => {
    const grid = {count: [250, 1, 400], spacing: [3, 3, 3]};
    const server = await serve(scope, {entities: [{shape: {type: 'box'}, grid}]});
    const inspector = await open(scope, server);
    await inspector.shows('#count-entities', '100,000');
    await inspector.shows('#note-bodies', 'Showing the nearest 2,000 bodies.');
    await inspector.page.selectOption('#limit', '10000');
    await inspector.shows('#note-bodies', 'Showing the nearest 10,000 bodies.');
    assert.ok((await inspector.picture()).share(isAzure) > 0.03);
    await inspector.press('m');
    await eventually(async () =>
        assert.match(await inspector.page.getAttribute('#map-canvas', 'aria-label'), /100,000 entities/),
    );
});
