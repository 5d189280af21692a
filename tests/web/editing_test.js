// Spawning and removing: once, in time, in view, and not for good.

import assert from 'node:assert/strict';
import {open} from './support/browser.js';
import {scenario} from './support/scenario.js';
import {eventually, serve} from './support/server.js';
import {FLAT, fixedBox, tallyWorld} from './support/worlds.js';

const WALL = {
    ...fixedBox('wall', [0, 0, 0], [25, 2, 0.5]),
    motion: 'static',
    friction: 0.25,
    rotation: [0, 1, 0, 3],
};

async function spawn(inspector, text) {
    await inspector.press('n');
    await inspector.page.fill('#spawn-json', text);
    await inspector.click('#spawn-submit');
    await inspector.shows('#spawn-dialog', '(hidden)');
}

/** The page's deadlines are three seconds by this clock. */
async function outlastDeadlines(server) {
    const clockMs = async () => {
        const response = await fetch(`${server.url}v1/role`, {
            headers: {Authorization: `Bearer ${server.token}`},
        });
        return Number(response.headers.get('Farfield-Clock').split('/')[1]);
    };
    const startMs = await clockMs();
    await eventually(async () => assert.ok((await clockMs()) > startMs + 3000));
}

scenario('nothing out of view is removed, and spawns and removals are undone in turn', async scope => {
    const server = await serve(scope, {entities: [WALL]});
    const before = await server.get('v1/entities/1');
    const inspector = await open(scope, server, {drawn: false, expected: /status of 404/});
    const selected = summary => inspector.shows('#entity-summary', summary);
    await inspector.goTo('wall');
    await selected(/^#1 /);
    // Far off, and then near but behind the camera.
    for (const place of [
        ['1000000.00', '0.00', '0.00'],
        ['-40.00', '0.00', '-160.00'],
    ]) {
        await inspector.page.evaluate(() => document.getElementById('toasts').replaceChildren());
        await inspector.goTo(place.join(', '));
        await inspector.looksAt(place);
        await inspector.press('Delete');
        await inspector.shows('#toasts', /Entity 1 \(wall\) is out of view/);
    }
    await spawn(inspector, '{"grid": {"count": [3, 3, 3], "spacing": [2, 2, 2]}}');
    await inspector.shows('#no-entity', /Click a body/);
    await inspector.press('Delete');
    await spawn(inspector, '{"name": "ball"}');
    await selected(/^#29 /);
    await inspector.press('Delete');
    await inspector.shows('#toasts', /Removed entity 29/);
    await inspector.goTo('wall');
    await inspector.looksAt(['0.00', '0.00', '0.00']);
    await selected(/^#1 /);
    await inspector.press('Backspace');
    await inspector.shows('#toasts', /Removed entity 1 /);

    for (const count of [28, 29, 28, 1]) {
        await inspector.page.waitForSelector('#undo:not([aria-busy])');
        await inspector.press('Control+z');
        await inspector.shows('#count-entities', String(count));
    }
    await inspector.page.waitForSelector('#undo:disabled');
    const [after] = (await server.get('v1/entities')).items;
    assert.deepEqual({...after, id: '1'}, before);
});

scenario('a body that the ground hides is neither picked nor removed, unless it is followed', async scope => {
    const server = await serve(scope, {terrain: FLAT, entities: [fixedBox('buried', [0, -3, 0])]});
    const inspector = await open(scope, server, {expected: /status of 404/});
    await inspector.goTo('buried');
    await inspector.shows('#entity-name', 'buried');
    await inspector.drag([0.5, 0.2], [0.5, 0.9]);
    await inspector.settled();
    await inspector.press('Escape', 'Delete');
    await inspector.shows('#toasts', /out of view/);
    await inspector.page.mouse.click(...(await inspector.pointOf('#view', 0.5, 0.5)));
    await inspector.shows('#no-entity', /Click a body/);
    await inspector.goTo('buried');
    await inspector.shows('#entity-name', 'buried');
    await inspector.press('Delete');
    await inspector.shows('#count-entities', '0');
});

scenario('it asks before a removal that undo could not wholly take back', async scope => {
    const server = await serve(scope, tallyWorld());
    const inspector = await open(scope, server, {drawn: false, expected: /status of 404/});
    await inspector.goTo('dial');
    await inspector.shows('#entity-name', 'dial');
    await inspector.press('Delete');
    await inspector.shows('#remove-question', /not its game fields/);
    await inspector.page.keyboard.press('Enter');
    await inspector.shows('#remove-dialog', '(hidden)');
    await inspector.polled();
    assert.equal(await server.entityCount(), 1);
    await inspector.press('Delete');
    await inspector.click('#remove-anyway');
    await inspector.shows('#count-entities', '0');
});

scenario('a double click spawns, undoes and resumes once', async scope => {
    const server = await serve(scope, {gravity: [0, 0, 0]});
    const inspector = await open(scope, server, {drawn: false, expected: /status of 404/});
    const {mouse} = inspector.page;
    /** The second click comes before the answer to the first, or else after `effect`. */
    const doubleClick = async (selector, effect) => {
        await mouse.move(...(await inspector.pointOf(selector, 0.5, 0.5)));
        for (const clickCount of [1, 2]) {
            await mouse.down({clickCount});
            await mouse.up({clickCount});
            await effect?.();
        }
    };
    await inspector.settled();
    const spawns = await inspector.hold('v1/entities', {answered: true, method: 'POST'});
    await inspector.press('n');
    await doubleClick('#spawn-submit');
    await spawns.held();
    assert.equal(await inspector.page.getAttribute('#spawn-submit', 'aria-busy'), 'true');
    spawns.release();
    await inspector.shows('#entity-summary', /^#1 /);

    await inspector.press('n');
    await doubleClick('#spawn-submit', () => inspector.shows('#entity-summary', /^#2 /));
    await doubleClick('#undo', () => inspector.page.waitForSelector('#undo:not([aria-busy])'));
    await doubleClick('#pause', () => inspector.shows('#state', 'Live'));
    await inspector.polled();
    const {entities, paused} = await server.get('v1/status');
    assert.deepEqual({entities, paused}, {entities: 1, paused: false});
});

scenario('a server that hangs is named, and a spawn that is cancelled never stays', async scope => {
    const server = await serve(scope, {}, {running: true});
    const inspector = await open(scope, server, {drawn: false});
    await inspector.shows('#state', 'Live');
    server.signal('SIGSTOP');
    await inspector.press('n');
    await inspector.click('#spawn-submit');
    await inspector.shows('#spawn-waiting', /does not answer/);
    await inspector.shows('#state', 'No answer');
    assert.ok(await inspector.page.isDisabled('#spawn-submit'));
    await inspector.page.keyboard.press('Escape');
    await inspector.shows('#lost', /does not answer/);
    server.signal('SIGCONT');
    await inspector.shows('#state', 'Live');
    await inspector.polled(4);
    assert.deepEqual(
        (await server.get('v1/world')).kinds.filter(kind => kind === 'ball'),
        [],
    );

    // This one is cancelled too late to stop the server.
    const spawns = await inspector.hold('v1/entities', {answered: true, method: 'POST'});
    await inspector.press('n');
    await inspector.click('#spawn-submit');
    await spawns.held();
    await inspector.click('#spawn-cancel');
    assert.equal(await server.entityCount(), 1);
    spawns.release();
    await inspector.shows('#count-entities', '0');
    await eventually(async () => assert.equal(await server.entityCount(), 0));
});

scenario('no change that reaches the server late is made', async scope => {
    const server = await serve(scope, {entities: [{name: 'ball'}]});
    const inspector = await open(scope, server, {drawn: false, expected: /status of 409/});
    await inspector.goTo('ball');
    await inspector.shows('#entity-name', 'ball');
    const requests = [
        ['v1/entities/1', 'DELETE'],
        ['v1/step', 'POST'],
        ['v1/entities', 'POST'],
    ];
    const holds = await Promise.all(requests.map(([path, method]) => inspector.hold(path, {method})));
    await inspector.press('Delete', '.', 'p', 'n');
    await inspector.click('#spawn-submit');
    await Promise.all(holds.map(hold => hold.held()));
    await inspector.shows('#note-waiting', /Waiting/);
    await outlastDeadlines(server);
    holds.forEach(hold => hold.release());
    await inspector.shows('#spawn-problem', /nothing was done/);
    await inspector.shows('#note-waiting', '(hidden)');
    const {tick, paused, entities} = await server.get('v1/status');
    assert.deepEqual({tick, paused, entities}, {tick: 0, paused: true, entities: 1});
});

scenario('it spawns whatever a world file may hold, where the camera looks', async scope => {
    const server = await serve(scope, {});
    const inspector = await open(scope, server, {drawn: false});
    await inspector.settled();
    for (const [x, text, expected] of [
        [
            100,
            '[{}, {"position": [1, 2, 3]}, {}]',
            [
                ['100', '0', '0'],
                ['1', '2', '3'],
                ['100', '1', '0'],
            ],
        ],
        [200, '// A ball.\n{"name": "a // b } c", /* "position": */} // Done.', [['200', '0', '0']]],
        [
            300,
            '\ufeff[\r\n{"chunk": [1, 0, 0]},\r\n{},\r\n]\r\n',
            [
                ['32', '0', '0'],
                ['300', '0', '0'],
            ],
        ],
    ]) {
        await inspector.goTo(`${x}, 0, 0`);
        await inspector.looksAt([`${x}.00`, '0.00', '0.00']);
        await spawn(inspector, text);
        const {items} = await server.get('v1/entities');
        assert.deepEqual(
            items.slice(-expected.length).map(entity => entity.position),
            expected,
        );
    }
});
