// Choosing and following clients, telling them apart, and seeing what makes their game slow.

import assert from 'node:assert/strict';
import {setTimeout as sleep} from 'node:timers/promises';
import {open} from './support/browser.js';
import {gameCommand, record} from './support/recordings.js';
import {scenario} from './support/scenario.js';
import {eventually, inspect, serve} from './support/server.js';
import {tallyWorld} from './support/worlds.js';

const STILL_PLAYERS = {player: {motion: 'kinematic', spread: 0}};
const teleport = (tick, entity, position) => ({tick, type: 'change', entity, change: {position}});

scenario(
    'a client is followed, with its player’s fields, past its death and its leaving and back',
    async scope => {
        const trace = await record(scope, {...tallyWorld(), ...STILL_PLAYERS}, 100, [
            {tick: 0, type: 'join', client_id: 7, entity: 10},
            gameCommand(1, {add: 7}),
            teleport(1, 10, [50, 0, 0]),
            {tick: 30, type: 'remove', entity: 10},
            gameCommand(35, {add: 7}),
            {tick: 50, type: 'leave', client_id: 7},
            {tick: 70, type: 'join', client_id: 7, entity: 20},
            teleport(71, 20, [5000, 0, 0]),
        ]);
        const inspector = await open(scope, await inspect(scope, trace, '--from', 10), {
            drawn: false,
            expected: /status of 404/,
        });
        await inspector.click('#clients-tab');
        await inspector.click('#clients button');
        await inspector.shows('#entity-summary', /^#10 .* client 7$/);
        await inspector.shows('#player-fields', /^count\s+1$/);
        await inspector.looksAt(['50.00', '0.00', '0.00']);

        await inspector.scrubTo(0.4);
        await inspector.shows('#note-following', 'Following client 7, which has no avatar at this tick.');
        await inspector.shows('#entity-name', 'Client 7');
        await inspector.shows('#player-fields', /^count\s+2$/);
        await inspector.scrubTo(0.6);
        await inspector.shows('#note-following', /client 7, which is not in the world/);
        await inspector.scrubTo(0.9);
        await inspector.looksAt(['5000.00', '0.00', '0.00']);
        await inspector.shows('#entity-summary', /^#20 .* client 7$/);
        await inspector.scrubTo(0.1);
        await inspector.looksAt(['50.00', '0.00', '0.00']);
        await inspector.shows('#note-following', '(hidden)');

        await inspector.scrubTo(0.6);
        await inspector.shows('#note-following', /client 7/);
        await inspector.press('Escape');
        await inspector.shows('#note-following', '(hidden)');
    },
);

scenario('an entity is followed past its removal and back', async scope => {
    const world = {entities: [{name: 'ball', gravity_scale: 0, velocity: [60, 0, 0]}]};
    const trace = await record(scope, world, 100, [{tick: 50, type: 'remove', entity: 1}]);
    const inspector = await open(scope, await inspect(scope, trace), {
        drawn: false,
        expected: /status of 404/,
    });
    await inspector.shows('#verdict', 'Every hash matches');
    await inspector.goTo('ball');
    await inspector.shows('#entity-name', 'ball');
    await inspector.scrubTo(0.8);
    await inspector.shows('#note-following', /entity 1, which is not in the world/);
    await inspector.shows('#entity-summary', 'is not in the world at this tick');
    await inspector.scrubTo(0.2);
    await inspector.looksAt(['20.00', '0.00', '0.00']);
    await inspector.shows('#entity-name', 'ball');
});

scenario('a live client is followed to its next avatar', async scope => {
    const server = await serve(scope, STILL_PLAYERS, {running: true});
    const avatar = () => eventually(async () => (await server.get('v1/sessions')).items[0].entity);
    const bots = server.startBots(1, '--first-id', 7);
    const first = await avatar();
    const inspector = await open(scope, server, {drawn: false, expected: /status of 404/});
    await inspector.goTo(`#${first}`);
    await inspector.shows('#entity-summary', /client 7$/);
    await server.call('DELETE', `v1/entities/${first}`);
    await inspector.shows('#note-following', /client 7, which has no avatar/);
    await bots.stop();
    await server.call('DELETE', 'v1/clients/7');
    await inspector.shows('#note-following', /client 7, which is not in the world/);
    server.startBots(1, '--first-id', 7);
    await server.call('PATCH', `v1/entities/${await avatar()}`, {position: [900, 0, 0]});
    await inspector.looksAt(['900.00', '0.00', '0.00']);
    await inspector.shows('#toasts', '');
});

scenario('clients whose ids end alike have labels of their own, and the worst link is first', async scope => {
    const server = await serve(scope, STILL_PLAYERS, {running: true});
    const groups = [
        ['111111111100000', 0],
        ['222222222200000', 600],
        ['333333333300000', 250],
    ];
    groups.forEach(([id, latency]) => server.startBots(1, '--first-id', id, '--latency', latency));
    const inspector = await open(scope, server);
    await inspector.click('#clients-tab');
    await inspector.shows('#clients', /^2…0000\s.*\s+3…0000\s.*\s+1…0000\s/);
    await inspector.shows('[aria-label="Round trip"] .legend', /^2…0000\s[^…]*3…0000\s[^…]*1…0000\s/);
    await inspector.shows('#tags', /^([123])…0000\s*(?!\1)([123])…0000\s*(?!\1|\2)[123]…0000$/);
    const gaps = await inspector.page.evaluate(() =>
        [...document.querySelectorAll('#clients tr')].flatMap(row => {
            const boxes = [...row.querySelectorAll('bdi')].map(text => text.getBoundingClientRect());
            return boxes.slice(1).map((box, i) => box.left - boxes[i].right);
        }),
    );
    assert.ok(Math.min(...gaps) >= 8, String(gaps));
    await inspector.click('[data-order=id] button');
    await inspector.shows('#clients', /^1…0000\s.*\s+2…0000\s.*\s+3…0000\s/);
    await inspector.goTo('…0000');
    await inspector.shows('#toasts', /ambiguous; enter "client 111111111100000" or/);
    await inspector.goTo('3...0000');
    await inspector.shows('#entity-summary', /client 333333333300000$/);
});

scenario('a few late ticks are counted and marked', async scope => {
    const server = await serve(scope, {});
    const inspector = await open(scope, server, {drawn: false});
    const redShare = async () =>
        (await inspector.picture('[aria-label="Slowest ticks"] canvas')).share(
            ([r, g, b]) => r > 240 && g < 90 && b < 90,
        );
    await inspector.shows('#count-late', '0');
    assert.equal(await redShare(), 0);
    await server.post('v1/resume');
    await eventually(async () => {
        server.signal('SIGSTOP');
        await sleep(50);
        server.signal('SIGCONT');
        assert.ok((await server.get('v1/status')).late_ticks > 0);
    });
    await server.post('v1/pause');
    const {late_ticks: late, lost_ticks: lost} = await server.get('v1/status');
    await inspector.shows('#late.alarm dd', (late + lost).toLocaleString('en'));
    await inspector.shows('[aria-label="Slowest ticks"]', /slowest\s+[\d.]+ [µm]s/);
    assert.ok((await redShare()) > 0);
});
