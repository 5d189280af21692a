// Moving the camera, and picking.

import assert from 'node:assert/strict';
import {open} from './support/browser.js';
import {scenario} from './support/scenario.js';
import {eventually, serve} from './support/server.js';
import {FLAT, fixedBox, isAzure, tallyWorld} from './support/worlds.js';

scenario('it jumps to any coordinate exactly, and says what is wrong with a bad one', async scope => {
    const server = await serve(scope, {terrain: {...FLAT, height: 7}});
    const inspector = await open(scope, server);
    await inspector.looksAt(['0.00', '7.00', '0.00']);
    await inspector.goTo('["9007199254740993.25", -0.5, -1.5e15]');
    await inspector.looksAt(['9007199254740993.25', '-0.50', '-1500000000000000.00']);
    await inspector.shows('#at-chunk', '281474976710656, -1, -46875000000000');
    await inspector.goTo('4611686018427387903.5 -4611686018427387903');
    await inspector.looksAt(['4611686018427387903.50', '7.00', '-4611686018427387903.00']);
    await inspector.settled();

    for (const [text, complaint] of [
        ['5e18, 0, 0', /past the edge/],
        ['1, 2x, 3', /"2x" is not a number/],
        ['1 2 3 4', /X, Y, Z/],
    ]) {
        await inspector.goTo(text);
        await inspector.shows('#toasts', complaint);
    }
    await inspector.press('h');
    await inspector.looksAt(['0.00', '7.00', '0.00']);
});

scenario('it orbits, zooms and pans, by mouse and by keys', async scope => {
    const server = await serve(scope, {entities: [fixedBox('box', [5, 5, 5], [2, 0.5, 1])]});
    const inspector = await open(scope, server);
    const {page} = inspector;
    const first = await inspector.picture();
    await inspector.drag([0.5, 0.5], [0.8, 0.6]);
    const turned = await inspector.picture();
    assert.ok(turned.difference(first) > 0.1);
    assert.ok(isAzure(turned.at(0.5, 0.5)));
    await inspector.looksAt(['5.00', '5.00', '5.00']);
    await inspector.shows('#entity', '(hidden)');

    await page.mouse.wheel(0, 600);
    await eventually(async () =>
        assert.ok((await inspector.picture()).share(isAzure) < turned.share(isAzure) / 3),
    );

    await inspector.drag([0.5, 0.5], [0.8, 0.5], 'right');
    await inspector.settled();
    const [x, y] = await inspector.whereabouts();
    assert.ok(x !== '5.00' && y === '5.00');
    await page.keyboard.down('e');
    await eventually(async () => assert.ok((await inspector.whereabouts())[1] > 6));
    await page.keyboard.up('e');
});

scenario(
    'a click shows state and game fields, and the camera follows until the entity is gone',
    async scope => {
        const server = await serve(scope, tallyWorld());
        await server.post('v1/step', {ticks: 10});
        const inspector = await open(scope, server, {expected: /status of 404/});
        const {page} = inspector;
        await inspector.shows('#world-fields', /ticks\s+10\s/);
        await inspector.settled();
        await page.mouse.click(...(await inspector.pointOf('#view', 0.5, 0.5)));
        await inspector.shows('#entity-name', 'dial');
        await inspector.shows('#entity-state', /^x\s+1\.000\s[^]*velocity\s+6, 0, 0/);
        await inspector.shows(
            '#entity-fields',
            new RegExp(`count\\s+${(await server.get('v1/entities/1')).fields.count}$`),
        );
        await page.mouse.click(...(await inspector.pointOf('#view', 0.9, 0.4)));
        await inspector.shows('#no-entity', /Click a body/);

        await page.mouse.dblclick(...(await inspector.pointOf('#view', 0.5, 0.5)));
        await eventually(async () =>
            assert.equal(await page.getAttribute('#follow', 'aria-pressed'), 'true'),
        );
        await server.call('PATCH', 'v1/entities/1', {position: ['1000000000000000', 2, 3]});
        await server.post('v1/step', {ticks: 20});
        await inspector.looksAt(['1000000000000002.00', '2.00', '3.00']);
        const picture = await inspector.picture();
        assert.ok(picture.at(0.5, 0.5)[2] > picture.at(0.6, 0.55)[2] + 80, 'a bright ball against the dark');

        await server.call('DELETE', 'v1/entities/1');
        await inspector.shows('#toasts', 'Entity 1 is gone.');
        await inspector.shows('#no-entity', /Click a body/);
    },
);

scenario('the map finds bodies anywhere in the world, and a click goes to them', async scope => {
    const server = await serve(scope, {
        entities: [fixedBox('here', [5, 5, 5]), fixedBox('there', ['4000000000000000005', 69, 5])],
    });
    const inspector = await open(scope, server);
    const {page} = inspector;
    await inspector.looksAt(['5.00', '5.00', '5.00']);
    await eventually(async () =>
        assert.match(await page.getAttribute('#map-canvas', 'aria-label'), /: 1 entit/),
    );
    await inspector.press('m');
    await inspector.shows('#map-span', /e19 m/);
    const map = await inspector.picture('#map-canvas');
    const column = Array.from({length: 40}, (_, i) => 0.6 + i / 100).find(across =>
        isAzure(map.at(across, 0.5)),
    );
    await page.mouse.click(...(await inspector.pointOf('#map-canvas', column, 0.5)));
    await inspector.looksAt(['4000000000000000005.00', '69.00', '5.00']);
});
