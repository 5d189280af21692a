// Changing the world from the page, and watching the server and its clients.

import assert from 'node:assert/strict';
import {open} from './support/browser.js';
import {scenario} from './support/scenario.js';
import {eventually, serve} from './support/server.js';
import {FLAT} from './support/worlds.js';

scenario('it pauses, steps and resumes, and lists its keys', async scope => {
    const server = await serve(scope, {}, {running: true});
    const inspector = await open(scope, server);
    const {page} = inspector;
    await inspector.shows('#state', 'Live');
    await inspector.click('#pause');
    await inspector.shows('#state', 'Paused');
    const {tick, paused} = await server.get('v1/status');
    assert.ok(paused);
    await inspector.click('#step');
    await inspector.shows('#tick', (tick + 1).toLocaleString('en'));
    await inspector.press('p');
    await inspector.shows('#state', 'Live');

    await inspector.press('t');
    await inspector.shows('#side', '(hidden)');
    await inspector.press('?');
    await inspector.shows('#keys', /P\s+Pause or resume[^]*Delete\s+Remove the selected entity/);
    const unlabelled = await page.evaluate(() =>
        [...document.querySelectorAll('button, input, select, textarea')]
            .filter(
                control =>
                    !(
                        control.ariaLabel ||
                        control.labels.length ||
                        (control.matches('button') && control.textContent.trim())
                    ),
            )
            .map(control => control.id),
    );
    assert.deepEqual(unlabelled, []);
});

scenario('it spawns each preset where the camera looks, shows refusals, and removes', async scope => {
    const server = await serve(scope, {origin: ['1000000000000000', 0, 0], terrain: FLAT});
    const inspector = await open(scope, server, {expected: /status of 40[04]/});
    const {page} = inspector;
    const spawn = async (preset, json) => {
        await inspector.press('n');
        await inspector.click(`#presets :nth-child(${preset})`);
        if (json) {
            await page.fill('#spawn-json', json);
        }
        await inspector.click('#spawn-form .primary');
    };
    await inspector.settled();
    await spawn(1);
    await inspector.shows('#entity-summary', '#1 · ball · dynamic');
    assert.deepEqual((await server.get('v1/entities/1')).position, ['1000000000000000', '2.5', '0']);
    await inspector.press('Delete');
    await inspector.shows('#count-entities', '0');
    await inspector.shows('#toasts', /Removed entity 1/);

    for (const preset of [2, 3, 4, 5, 6]) {
        await spawn(preset);
        await inspector.shows('#spawn-dialog', '(hidden)');
    }
    await inspector.shows('#count-entities', '100');

    for (const [json, complaint] of [
        ['{"kind": ', /not JSON/],
        ['{"densty": 1}', /did you mean "density"/],
    ]) {
        await spawn(1, json);
        await inspector.shows('#spawn-problem', complaint);
        assert.equal(await page.inputValue('#spawn-json'), json);
        await page.keyboard.press('Escape');
    }
    await spawn(1, '{"position": [9007199254740993.25, 0, 0]}');
    await inspector.shows('#spawn-problem', /quote/);
});

/** Holds keys until the server has been told, runs half a second, and gives the entity. */
async function hold(inspector, server, id, keys) {
    for (const [act, key] of keys) {
        const told = inspector.page.waitForResponse(`**/v1/entities/${id}/input`);
        await inspector.page.keyboard[act](key);
        await told;
    }
    await server.post('v1/step', {ticks: 30});
    return server.get(`v1/entities/${id}`);
}

scenario('keys walk a character away from the camera, and drive a car', async scope => {
    const server = await serve(scope, {
        terrain: FLAT,
        entities: [
            {character: {}, position: [0, 1, 0]},
            {vehicle: {}, position: [20, 1, 0]},
        ],
    });
    await server.post('v1/step', {ticks: 60});
    const inspector = await open(scope, server);
    const takeOver = async (id, note) => {
        await inspector.goTo(`#${id}`);
        await inspector.shows('#entity-summary', new RegExp(`^#${id} `));
        await inspector.press('Enter');
        await inspector.shows(note, /let go/);
    };
    const speed = ({velocity}) => Math.round(Math.hypot(...velocity) * 10) / 10;
    await inspector.settled();

    await takeOver(1, '#note-walker');
    const walking = await hold(inspector, server, 1, [['down', 'w']]);
    assert.equal(speed(walking), 4);
    assert.ok(walking.velocity[0] < 0 && walking.velocity[2] < 0, 'the camera starts at +X and +Z');
    assert.equal(speed(await hold(inspector, server, 1, [['down', 'Shift']])), 7);
    const stopped = await hold(inspector, server, 1, [
        ['up', 'Shift'],
        ['up', 'w'],
    ]);
    assert.equal(speed(stopped), 0);
    assert.deepEqual(stopped.rotation, walking.rotation);
    assert.ok((await hold(inspector, server, 1, [['down', 'Space']])).position[1] > 1.5);
    await inspector.page.keyboard.up('Space');

    await takeOver(2, '#note-car');
    const driving = await hold(inspector, server, 2, [
        ['down', 'ArrowUp'],
        ['down', 'ArrowLeft'],
    ]);
    assert.ok(driving.velocity[2] < -2 && driving.wheels[0].steering > 0.1);
    const released = await hold(inspector, server, 2, [['press', 'Escape']]);
    assert.ok(speed(released) < speed(driving) && released.wheels[0].steering === 0);
    await inspector.shows('#note-car', '(hidden)');

    // One input lasts for 2.4 m, so going farther shows that a held key is sent again.
    await takeOver(1, '#note-walker');
    const {position: start} = await server.get('v1/entities/1');
    await inspector.settled();
    await server.post('v1/resume');
    await inspector.page.keyboard.down('s');
    await eventually(async () => {
        const [x, , z] = await inspector.whereabouts();
        assert.ok(Math.hypot(x - start[0], z - start[2]) > 4);
    });
    await inspector.page.keyboard.up('s');
});

scenario('charts and tables show phases, bandwidth and each client, and windows are drawn', async scope => {
    const world = {
        gravity: [0, 0, 0],
        player: {motion: 'kinematic', spread: 2},
        window: {
            offsets: [
                [0, 0, 0],
                [0, 0, -1],
            ],
        },
    };
    const server = await serve(scope, world, {running: true});
    server.startBots(2, '--latency', 100, '--loss', 20);
    await eventually(async () => assert.equal((await server.get('v1/sessions')).items.length, 2));
    const status = await server.post('v1/pause').then(() => server.get('v1/status'));
    const inspector = await open(scope, server);
    const chart = title => `[aria-label="${title}"]`;

    for (const [title, phases] of [
        ['Tick time', status.phase_ms],
        ['Simulation step', status.step_phase_ms],
    ]) {
        const rows = Object.keys(phases).map(name => `${name}\\s+[\\d.]+ [µm]s`);
        await inspector.shows(chart(title), new RegExp(rows.join('\\s+')));
    }
    await inspector.shows(chart('Bandwidth'), /sent\s+[1-9][\d.]* k?B\/s\s+received\s+[1-9]/);
    const ends = (await server.get('v1/clients')).items.map(client => client.id.slice(-4)).sort();
    for (const end of ends) {
        await inspector.shows(chart('Round trip'), new RegExp(`${end}\\s+\\d{3,}( |\\.\\d )ms`));
        await inspector.shows(chart('Packet loss'), new RegExp(`${end}\\s+[1-9][\\d.]*%`));
    }
    const plotted = await inspector.picture(`${chart('Round trip')} canvas`);
    assert.ok(plotted.share(pixel => Math.max(...pixel) - Math.min(...pixel) > 80) > 0);

    await inspector.click('#clients-tab');
    await inspector.click(`#clients [data-key$="${ends[0]}"] button`);
    await inspector.shows('#entity-summary', new RegExp(`client \\d*${ends[0]}$`));
    await inspector.shows('#tags', new RegExp(ends[0]));
    await inspector.page.mouse.move(...(await inspector.pointOf('#view', 0.8, 0.4)));
    await inspector.page.mouse.wheel(0, 1800);
    await inspector.press('c', 'b');
    const withWindows = await inspector.picture();
    await inspector.press('v');
    assert.ok((await inspector.picture()).difference(withWindows) > 0.005);
});
