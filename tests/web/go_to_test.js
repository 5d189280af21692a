// What can be typed into "Go to".

import assert from 'node:assert/strict';
import {open} from './support/browser.js';
import {playThreeTraces} from './support/recordings.js';
import {scenario} from './support/scenario.js';
import {inspect, serve} from './support/server.js';
import {fixedBox} from './support/worlds.js';

scenario(
    'it goes to a tick or a time of a recording, and names a number that could be several things',
    async scope => {
        const data = await playThreeTraces(await serve(scope, {entities: [fixedBox('box', [0, 0, 0])]}));
        const server = await inspect(scope, data);
        const inspector = await open(scope, server, {drawn: false, expected: /status of 404/});
        await inspector.shows('#verdict', 'Every hash matches');
        for (const [text, tick] of [
            ['tick 250', '250'],
            ['Tick 5', '5'],
            ['120', '120'],
            ['+0:01.5', '90'],
        ]) {
            await inspector.goTo(text);
            await inspector.shows('#tick', tick);
        }
        const [date, time] = (await inspector.shows('#wall-clock', /^[\d-]+ [\d:]+$/)).split(' ');
        await inspector.goTo('tick 300');
        await inspector.shows('#tick', '300');
        await inspector.goTo(`${date} ${time}`);
        await inspector.shows('#tick', /^(?!300)/);
        await inspector.shows('#wall-clock', `${date} ${time}`);

        for (const [text, complaint] of [
            ['1', /"1" is ambiguous; enter "tick 1" or "#1"/],
            ['tick 5,780', /runs from tick 0 to 300/],
            ['1999-01-01 11:11:05', /outside the recording, which lasts 0:05.0, from \d{4}-/],
        ]) {
            await inspector.goTo(text);
            await inspector.shows('#toasts', complaint);
        }
    },
);

scenario('a time of day is found across pauses and days, and every meaning of it is given', async scope => {
    const {page} = await open(scope, await serve(scope, {}), {token: null});
    const readings = await page.evaluate(async () => {
        const {readTime} = await import('./control/recording_time.js');
        const note = (tick, time) => ({tick, unix_ms: Date.parse(time)});
        // At 10 Hz: a minute, a pause until 23:00, and then 13 hours.
        const clock = [note(0, '2027-03-01T11:11:00'), note(600, '2027-03-01T23:00:00')];
        const replay = {first_tick: 0, last_tick: 600 + 13 * 36000, clock};
        // Its first 600 ticks were stepped in a second.
        const stepped = {...replay, last_tick: 610, clock: [clock[0], note(600, '2027-03-01T11:11:01')]};
        const inStep = readTime(stepped, 10, '11:11:30');
        return [
            inStep,
            ...[
                '11:11:05',
                '2027-03-01 11:11:05',
                '2:00:00 PM',
                '11:00:01 pm',
                '23:30',
                '+23:30',
                '20:00:00.5',
                '2027-03-03 00:00',
            ].map(text => readTime(replay, 10, text)),
        ].map(found => found.map(({spelling, tick}) => `${spelling} = ${tick}`));
    });
    assert.deepEqual(readings, [
        ['2027-03-01 11:11:30 = 300'],
        ['+11:11:05 = 402650', '2027-03-01 11:11:05 = 50', '2027-03-02 11:11:05 = 439250'],
        ['2027-03-01 11:11:05 = 50'],
        ['2027-03-01 14:00:00 = 600'],
        ['2027-03-01 23:00:01 = 610'],
        ['+23:30 = 14100', '2027-03-01 23:30:00 = 18600'],
        ['+23:30 = 14100'],
        ['2027-03-01 20:00:00 = 600'],
        [],
    ]);
});

scenario(
    'digits that may be grouped are named, and so are namesakes and what needs a recording',
    async scope => {
        const names = ['twin', 'twin', '2nd gate, 3', 'ticket'];
        const server = await serve(scope, {entities: names.map((name, i) => fixedBox(name, [10 * i, 0, 0]))});
        const inspector = await open(scope, server, {drawn: false, expected: /status of 404/});
        await inspector.settled();
        for (const [text, complaint] of [
            ['31,000, 0', /"31,000" is ambiguous; write 31000 for one number, or 31, 0 for two/],
            ['5, 31,500', /"31,500" is ambiguous/],
            ['32,000,0', /"32,000" is ambiguous/],
            ['31 500, 0', /"31 500" is ambiguous/],
            ['1,5; 2,5', /"1,5" is ambiguous; write 1.5 /],
            ['tick 5780', /live server cannot go to another time/],
            ['99', /No entity is named "99"/],
        ]) {
            await inspector.goTo(text);
            await inspector.shows('#toasts', complaint);
        }
        for (const [text, ...place] of [
            ['100,200,300', 100, 200, 300],
            ['(1,2, −3)', 1, 2, -3],
            ['4 500 600', 4, 500, 600],
            ['2nd gate, 3', 20, 0, 0],
            ['ticket', 30, 0, 0],
            ['twin', 0, 0, 0],
            ['twin', 10, 0, 0],
            ['3', 20, 0, 0],
        ]) {
            await inspector.goTo(text);
            await inspector.looksAt(place.map(metres => metres.toFixed(2)));
        }
        await inspector.shows('#toasts', /2 of 2 entities named "twin"/);
    },
);

scenario('of two journeys the later holds, whichever is answered last', async scope => {
    const server = await serve(scope, {entities: [fixedBox('box', [5, 0, 0])]});
    const inspector = await open(scope, server, {drawn: false});
    await inspector.settled();
    const slow = await inspector.hold('v1/entities/1', {answered: true});
    await inspector.goTo('#1');
    await slow.held();
    await inspector.goTo('70, 0, 0');
    await inspector.looksAt(['70.00', '0.00', '0.00']);
    slow.release();
    await inspector.polled();
    assert.deepEqual(await inspector.whereabouts(), ['70.00', '0.00', '0.00']);
});
