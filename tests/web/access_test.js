// Tokens, proxies, a server that goes away, a browser without WebGL2, and hostile names.

import assert from 'node:assert/strict';
import {once} from 'node:events';
import {createServer, request} from 'node:http';
import {open} from './support/browser.js';
import {scenario} from './support/scenario.js';
import {eventually, serve} from './support/server.js';
import {fixedBox, tallyWorld} from './support/worlds.js';

const ONE_BOX = {entities: [fixedBox('box', [0, 0, 0])]};

scenario(
    'a missing, wrong or mint-only token is asked for again, and the right one survives a reload',
    async scope => {
        const server = await serve(scope, ONE_BOX);
        const inspector = await open(scope, server, {token: null, expected: /status of 40[13]/});
        const {page} = inspector;
        await inspector.shows('#gate', /admin\.token/);
        assert.deepEqual(
            inspector.requests.filter(url => url.includes('/v1/')),
            [],
        );

        for (const wrong of ['not the token', 'žeton', server.secret('mint.token')]) {
            await page.evaluate(() => document.getElementById('gate-problem').replaceChildren());
            await page.fill('#token', wrong);
            await page.keyboard.press('Enter');
            await inspector.shows('#gate-problem', 'That token does not open this server.');
        }
        await page.keyboard.press('Escape');
        await page.fill('#token', ` ${server.token} `);
        await page.keyboard.press('Enter');
        await inspector.shows('#count-entities', '1');
        await inspector.shows('#gate', '(hidden)');

        await page.reload();
        await inspector.shows('#count-entities', '1');
    },
);

scenario('the token is found in a link, a header or a variable that is pasted', async scope => {
    const token = 'a+token/with&signs=100%';
    const server = await serve(scope, ONE_BOX, {token});
    const link = `${server.url}#token=${encodeURIComponent(token)}`;
    const inspector = await open(scope, server, {token: null, drawn: false});
    const texts = [
        `Inspector: <${link}>`,
        `Authorization: Bearer ${token}`,
        `FARFIELD_ADMIN_TOKEN="${token}"`,
    ];
    const found = await inspector.page.evaluate(
        async all => all.map((await import('./api/token.js')).tokenOfPaste),
        texts,
    );
    assert.deepEqual(found, [token, token, token]);
    await inspector.page.fill('#token', link);
    await inspector.page.keyboard.press('Enter');
    await inspector.shows('#count-entities', '1');
});

scenario('a read-only token looks and cannot touch, until a better link is pasted', async scope => {
    const server = await serve(scope, {entities: [{name: 'ball'}]});
    const inspector = await open(scope, server, {token: server.secret('read.token')});
    const {page} = inspector;
    await inspector.shows('#read-only', 'Read-only');
    assert.equal(page.url(), server.url);
    await inspector.goTo('ball');
    await inspector.shows('#entity-name', 'ball');
    for (const control of ['#pause', '#step', '#spawn', '#drive', '#remove']) {
        assert.ok(await page.isDisabled(control), control);
    }
    await inspector.press('p', '.', 'Delete');

    await page.evaluate(token => (location.hash = `token=${encodeURIComponent(token)}`), server.token);
    await inspector.shows('#read-only', '(hidden)');
    assert.equal(page.url(), server.url);
    await eventually(async () => assert.ok(await page.isEnabled('#remove')));
    const {tick, entities} = await server.get('v1/status');
    assert.deepEqual({tick, entities}, {tick: 0, entities: 1});
});

/** A reverse proxy that mounts a server under a path, and answers 502 while it is away. */
async function startProxy(scope, prefix, target) {
    const proxy = createServer((incoming, outgoing) => {
        if (!incoming.url.startsWith(prefix)) {
            outgoing.writeHead(404).end();
            return;
        }
        const {method, headers} = incoming;
        const onward = request(
            target() + incoming.url.slice(prefix.length),
            {method, headers, agent: false},
            answer => {
                outgoing.writeHead(answer.statusCode, answer.headers).flushHeaders();
                answer.on('error', () => outgoing.destroy()).pipe(outgoing);
            },
        );
        onward.on('error', () =>
            outgoing.headersSent ? outgoing.destroy() : outgoing.writeHead(502).end('Bad Gateway'),
        );
        incoming.pipe(onward);
    });
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    scope.defer(() => {
        proxy.closeAllConnections();
        proxy.close();
    });
    return `http://127.0.0.1:${proxy.address().port}${prefix}`;
}

scenario('behind a proxy with a path, it outlives a crash of the server and misses no event', async scope => {
    let server = await serve(scope, tallyWorld());
    const url = await startProxy(scope, '/games/one/', () => server.url);
    const inspector = await open(scope, server, {url, expected: /status of 502|net::ERR_/});
    await server.post('v1/game', {add: 1});
    await inspector.shows('#state', 'Paused');
    await inspector.click('#events-tab');
    await inspector.shows('#events', /"add": ?1/);

    await server.stop();
    await inspector.shows('#lost', /does not answer/);
    await inspector.shows('#state', 'Offline');
    server = await serve(scope, tallyWorld(), {data: server.data});
    await server.post('v1/game', {add: 2});
    await server.post('v1/step', {ticks: 7});
    await inspector.shows('#tick', '7');
    await inspector.shows('#lost', '(hidden)');
    const events = await inspector.shows('#events', /"add": ?2/);
    assert.deepEqual(
        [...events.matchAll(/"add": ?(\d)/g)].map(found => found[1]),
        ['2', '1'],
    );
});

scenario('without WebGL2 it says so, and the rest works', async scope => {
    const server = await serve(scope, ONE_BOX);
    const inspector = await open(scope, server, {drawn: false});
    await inspector.shows('#no-webgl', /no WebGL2/);
    await inspector.goTo('#1');
    await inspector.shows('#entity-name', 'box');
    await inspector.press('.');
    await inspector.shows('#tick', '1');
});

scenario('names, kinds, events and errors stay text', async scope => {
    const name = '<img src=x onerror=alert(1)></bdi><script>alert(2)</script>&amp;';
    const kind = '<b id=planted>__proto__';
    const server = await serve(scope, tallyWorld());
    await server.post('v1/entities', [
        {name, kind, position: [0, 3, 0]},
        {kind: '__proto__', position: [0, 6, 0]},
    ]);
    const inspector = await open(scope, server);
    const {page} = inspector;
    const kinds = await inspector.shows('#kinds', /dial/);
    assert.ok(kinds.includes(kind));

    await inspector.goTo(name);
    await inspector.shows('#entity-name', name);
    await inspector.shows('#entity-summary', `#2 · ${kind} · dynamic`);
    await inspector.goTo(kind);
    await inspector.shows('#toasts', /No entity is named "<b id=planted>/);
    await server.post('v1/game', {add: 1, note: name});
    await inspector.click('#events-tab');
    await inspector.shows('#events', /<img src=x onerror/);
    assert.equal(await page.locator('#planted, img[src=x], body script').count(), 0);
});
