// Moving through a recording: with answers under way, over what is lost, and quickly.

import assert from 'node:assert/strict';
import {readFileSync, readdirSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {open} from './support/browser.js';
import {playThreeTraces, record} from './support/recordings.js';
import {scenario} from './support/scenario.js';
import {eventually, inspect, serve} from './support/server.js';
import {isBrick, tallyWorld} from './support/worlds.js';

const bricks = (tick, height) => ({
    tick,
    type: 'fill_voxels',
    voxels: {min: [2, 2, 2], max: [9, 2 + height, 9], material: 10},
});

scenario('voxels that are read after a seek are not taken for those of the tick that asked', async scope => {
    const world = {materials: [{id: 10, name: 'brick'}]};
    const server = await inspect(scope, await record(scope, world, 100, [bricks(20, 0), bricks(70, 12)]));
    const inspector = await open(scope, server);
    await inspector.settled();

    // The voxels of tick 50 are asked for, are read at tick 90, and come when it is tick 50 again.
    const asking = await inspector.hold('v1/voxels');
    await server.post('v1/replay', {tick: 50});
    await asking.held();
    const views = await inspector.hold('v1/view');
    await views.held();
    await server.post('v1/replay', {tick: 90});
    const answer = inspector.page.waitForResponse('**/v1/voxels?*');
    asking.release();
    await answer;
    await server.post('v1/replay', {tick: 50});
    views.release();
    await inspector.polled();
    const raced = await inspector.picture();

    await inspector.page.reload();
    const fresh = await inspector.picture();
    assert.ok(fresh.share(isBrick) > 0.002);
    assert.equal(raced.difference(fresh), 0);

    // The same by the timeline, with every seek made while voxels are in flight.
    const again = await inspector.hold('v1/voxels', {answered: true});
    for (const tick of [90, 50, 90, 50]) {
        await inspector.scrubTo(tick / 100);
        await inspector.shows('#tick', String(tick));
        await again.held();
    }
    again.release();
    await inspector.polled();
    assert.equal((await inspector.picture()).difference(fresh), 0);
    await inspector.scrubTo(0.9);
    await eventually(async () =>
        assert.ok((await inspector.picture()).share(isBrick) > 2 * fresh.share(isBrick)),
    );
});

scenario('no answer from before a seek is shown after it', async scope => {
    const inspector = await open(scope, await inspect(scope, await record(scope, tallyWorld(), 200)), {
        drawn: false,
    });
    const {page} = inspector;
    await inspector.shows('#verdict', 'Every hash matches');
    await inspector.goTo('dial');
    await inspector.shows('#entity-state', /^x\s+0\.000/);
    await inspector.scrubTo(0.9);
    await inspector.shows('#entity-state', /^x\s+18\.000/);
    const holds = await Promise.all(
        ['v1/view', 'v1/entities/1'].map(path => inspector.hold(path, {answered: true})),
    );
    await Promise.all(holds.map(hold => hold.held()));
    await inspector.scrubTo(0.25);
    await inspector.shows('#tick', '50');
    await inspector.scrubTo(0.5);
    await inspector.shows('#tick', '100');
    await page.evaluate(() => {
        window.ticksShown = [];
        const tick = document.getElementById('tick');
        new MutationObserver(() => window.ticksShown.push(tick.textContent)).observe(tick, {childList: true});
    });
    holds.forEach(hold => hold.release());
    await inspector.looksAt(['10.00', '0.00', '0.00']);
    await inspector.shows('#entity-state', /^x\s+10\.000/);
    assert.deepEqual(await page.evaluate(() => window.ticksShown), []);
});

scenario('steps add up, however quickly they follow each other', async scope => {
    const server = await inspect(scope, await record(scope, tallyWorld(), 200), '--from', 100);
    const inspector = await open(scope, server, {drawn: false});
    await inspector.shows('#tick', '100');
    for (const [keys, tick] of [
        ['.,', 100],
        [',.', 100],
        ['...,', 102],
        [',,,,.', 99],
    ]) {
        const seeks = await inspector.hold('v1/replay', {answered: true, method: 'POST'});
        await inspector.press(...keys);
        await seeks.held();
        seeks.release();
        await inspector.page.waitForSelector('#transport:not([aria-busy])');
        assert.equal((await server.get('v1/replay')).tick, tick, keys);
        await inspector.shows('#tick', String(tick));
    }
});

scenario('damage is shaded, and is crossed in both directions', async scope => {
    const data = await playThreeTraces(await serve(scope, {entities: [{}]}));
    const path = join(
        data,
        readdirSync(data)
            .filter(name => name.endsWith('.trace'))
            .sort()[1],
    );
    const bytes = readFileSync(path);
    bytes[bytes.length - 600] ^= 0x55;
    writeFileSync(path, bytes);
    const server = await inspect(scope, data, '--from', 200);
    const inspector = await open(scope, server, {drawn: false});
    await inspector.shows('#verdict', 'Incomplete');
    await inspector.shows('#problems', /goes on at tick 200/);
    const [{tick: lastGood}] = (await server.get('v1/replay')).problems;
    assert.ok(lastGood >= 100 && lastGood < 195);

    for (const [edge, tick] of [
        [0, lastGood],
        [1, 200],
    ]) {
        const [shadedX] = await inspector.pointOf('#marks .lost', edge, 0);
        const [railX] = await inspector.pointOf('#rail', tick / 300, 0);
        assert.ok(Math.abs(shadedX - railX) < 1);
    }
    for (const [keys, tick] of [
        [',', lastGood],
        ['.', 200],
        [',,', lastGood - 1],
        ['...', 201],
    ]) {
        await inspector.press(...keys);
        await inspector.shows('#tick', String(tick));
    }
    await inspector.page.focus('#scrub');
    for (const tick of [200, lastGood]) {
        await inspector.page.keyboard.press('ArrowLeft');
        await inspector.shows('#tick', String(tick));
    }
});

scenario('another recording at the same address takes the place of the old timeline', async scope => {
    const first = await inspect(scope, await record(scope, tallyWorld(), 200));
    const inspector = await open(scope, first, {drawn: false, expected: /net::ERR_|status of 401/});
    await inspector.shows('#elapsed', '0:00.0 / 0:03.3');
    await first.stop();
    const second = await inspect(scope, await record(scope, tallyWorld(), 600), '--admin', first.address);
    await inspector.shows('#gate-problem', /does not open/);
    await inspector.page.fill('#token', `Open this link in a browser. ${second.url}#token=${second.token} `);
    await inspector.page.keyboard.press('Enter');
    await inspector.shows('#elapsed', '0:00.0 / 0:10.0');
    await inspector.scrubTo(0.5);
    await inspector.shows('#tick', '300');
});
