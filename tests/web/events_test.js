// The list of a game's events.

import assert from 'node:assert/strict';
import {rmSync, readdirSync} from 'node:fs';
import {join} from 'node:path';
import {open} from './support/browser.js';
import {gameCommand, playThreeTraces, record} from './support/recordings.js';
import {scenario} from './support/scenario.js';
import {eventually, farfield, inspect, serve} from './support/server.js';
import {tallyWorld} from './support/worlds.js';

const additions = count =>
    Array.from({length: count}, (_, i) => gameCommand(i + 1, {add: i + 1, odd: i % 2 === 0}));

scenario('every event can be reached and filtered, and choosing one goes there', async scope => {
    const commands = [
        {tick: 0, type: 'join', client_id: 7, entity: 10},
        ...additions(415),
        {
            tick: 415,
            type: 'change',
            entity: 10,
            change: {position: [70, 0, 0], motion: 'static'},
            between_ticks: true,
        },
        {tick: 415, type: 'remove', entity: 10},
        gameCommand(416, {add: 1, player: '7'}),
        gameCommand(417, {add: 1, position: ['1e15', 2, 3]}),
    ];
    const inspector = await open(
        scope,
        await inspect(scope, await record(scope, tallyWorld(), 420, commands)),
        {expected: /status of 404/, drawn: false},
    );
    await inspector.click('#events-tab');
    await inspector.shows('#events-range', '218–417 of 417');
    await inspector.click('#events li');
    await inspector.shows('#tick', '417');
    await inspector.looksAt(['1000000000000000.00', '2.00', '3.00']);
    await inspector.click('#events li:nth-child(2) button');
    await inspector.shows('#tick', '416');
    await inspector.shows('#note-following', /client 7, which has no avatar/);
    await inspector.looksAt(['70.00', '0.00', '0.00']);

    for (const [control, range] of [
        ['more', '18–217'],
        ['older', '1–17'],
        ['newer', '18–217'],
        ['newest', '218–417'],
        ['oldest', '1–200'],
    ]) {
        await inspector.click(`#events-${control}`);
        await inspector.shows('#events-range', `${range} of 417`);
    }
    await inspector.click('#events li:last-child button');
    await inspector.shows('#tick', '1');

    await inspector.page.fill('#event-filter', 'ADDED true "add":41');
    await inspector.shows('#events-range', '1–4 of 4');
    await inspector.shows('#events', /"add":415[^]*"add":413[^]*"add":411[^]*"add":41,/);
    await inspector.page.fill('#event-filter', 'nothing');
    await inspector.shows('#no-events', 'No event matches.');
});

/**
 * Calls methods of a log with room for ten, each until the log ends with an addition. Gives for each the addition
 * that it begins with, and whether it has older and newer ones.
 */
async function readInSmallLog(scope, server, isLive, calls) {
    const inspector = await open(scope, server, {token: null});
    const log = await inspector.page.evaluateHandle(
        async ([token, live]) => {
            const [{Api}, {EventLog}] = await Promise.all([
                import('./api/client.js'),
                import('./control/event_log.js'),
            ]);
            const api = new Api();
            api.useToken(token);
            return new EventLog(api, live, 10);
        },
        [server.token, isLive],
    );
    const windows = [];
    for (const [method, argument, last] of calls) {
        await log.evaluate((it, [name, value]) => it[name](value), [method, argument]);
        await eventually(async () => {
            const [added, ...more] = await log.evaluate(it => [
                it.matches.map(event => JSON.parse(event.data).add),
                it.hasOlder,
                it.hasNewer,
            ]);
            assert.equal(added.at(-1), last);
            windows.push([added[0], ...more]);
        });
    }
    await inspector.leave();
    return windows;
}

scenario('events that do not fit in the page are read again when they are wanted', async scope => {
    const server = await inspect(scope, await record(scope, tallyWorld(), 60, additions(50)));
    const calls = [
        ['readNewest', null, 50],
        ['readBefore', 42n, 41],
        ['readAfter', 0n, 10],
        ['readAfter', 10n, 20],
        ['filter', '"add":5', 50],
    ];
    assert.deepEqual(await readInSmallLog(scope, server, false, calls), [
        [42, true, false],
        [33, true, true],
        [1, false, true],
        [11, true, true],
        [5, false, false],
    ]);
});

scenario('events from before a restore are listed with those after it', async scope => {
    const first = await serve(scope, tallyWorld());
    for (let add = 1; add <= 7; add++) {
        await first.post('v1/game', {add});
    }
    await first.post('v1/save');
    const [backup, data] = ['backup', 'restored'].map(name => join(scope.folder, name));
    await farfield('backup', first.data, '--out', backup);
    await farfield('restore', backup, '--data', data);
    const second = await serve(scope, tallyWorld(), {data});
    await second.post('v1/game', {add: 8});
    assert.deepEqual(
        await readInSmallLog(scope, second, true, [
            ['readNewest', null, 8],
            ['filter', 'add', 8],
        ]),
        [
            [3, true, false],
            [1, false, false],
        ],
    );
    await second.stop();
    const inspector = await open(scope, await inspect(scope, data), {drawn: false});
    await inspector.click('#events-tab');
    await inspector.shows('#events-range', '1–8 of 8');
});

scenario(
    'a recording that is opened late has its earlier events, unless their trace is gone',
    async scope => {
        const live = await serve(scope, tallyWorld());
        const data = await playThreeTraces(live, async part => {
            await live.post('v1/step');
            await live.post('v1/game', {add: part + 1});
        });
        const inspector = await open(scope, await inspect(scope, data, '--from', 250), {drawn: false});
        await inspector.shows('#tick', '250');
        await inspector.click('#events-tab');
        await inspector.shows('#events-range', '1–3 of 3');
        await inspector.click('#events li:last-child button');
        await inspector.shows('#tick', '1');
        await inspector.leave();

        rmSync(
            join(
                data,
                readdirSync(data)
                    .filter(name => name.endsWith('.trace'))
                    .sort()[0],
            ),
        );
        const shorter = await open(scope, await inspect(scope, data), {drawn: false});
        await shorter.click('#events-tab');
        await shorter.shows('#events', /"add":3[^]*"add":2[^]*Event 1 is not in the traces that are kept/);
    },
);

scenario('another world at the same address shows none of the old one’s events', async scope => {
    const first = await serve(scope, tallyWorld());
    await first.post('v1/game', {add: 1});
    await first.post('v1/game', {add: 2});
    const inspector = await open(scope, first, {
        drawn: false,
        expected: /net::ERR_|status of 40[04]|status of 409/,
    });
    await inspector.click('#events-tab');
    await inspector.shows('#events', /"add":2/);
    await inspector.goTo('100, 0, 0');
    await inspector.looksAt(['100.00', '0.00', '0.00']);
    await first.stop();

    // Its settings and its token are the same, so only the server itself can say that it is another.
    const second = await serve(scope, tallyWorld(), {admin: first.address, token: first.token});
    await second.post('v1/game', {add: 9});
    await inspector.shows('#events', /^added\s+tick 0\s+{"add":9}$/);
    await inspector.looksAt(['100.00', '0.00', '0.00']);
});
