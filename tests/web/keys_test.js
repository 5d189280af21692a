// Keys do what the page says, whichever control has the focus.

import assert from 'node:assert/strict';
import {open} from './support/browser.js';
import {record} from './support/recordings.js';
import {scenario} from './support/scenario.js';
import {inspect, serve} from './support/server.js';
import {tallyWorld} from './support/worlds.js';

scenario('while driving, no control that has the focus takes a key', async scope => {
    const server = await serve(scope, {gravity: [0, 0, 0], entities: [{vehicle: {}}]});
    const inspector = await open(scope, server, {drawn: false});
    const {page} = inspector;
    await inspector.goTo('#1');
    await inspector.shows('#entity-summary', /^#1 /);
    await inspector.press('Enter');
    await inspector.shows('#note-car', /handbrake/);
    const inputFor = async key => {
        const sent = page.waitForRequest(request => /"(buttons|right)":[^0]/.test(request.postData() ?? ''));
        await page.keyboard.press(key);
        return (await sent).postDataJSON();
    };
    await inspector.click('#pause');
    await inspector.shows('#state', 'Live');
    assert.equal((await inputFor('Space')).buttons, 8);
    for (const control of ['#pause', '#remove', 'summary', '#entity-tab']) {
        await page.keyboard.press('Tab');
        await page.focus(control);
        assert.equal((await inputFor('ArrowLeft')).right, -32767, control);
        assert.equal((await inputFor('Space')).buttons, 8, control);
    }
    await inspector.shows('#entity-summary', /^#1 /);
    assert.equal(await page.locator('details[open]').count(), 0);
    const {paused, entities} = await server.get('v1/status');
    assert.deepEqual({paused, entities}, {paused: false, entities: 1});
});

scenario('a control keeps its own keys only if it was reached by keyboard', async scope => {
    const server = await serve(scope, {entities: [{name: 'ball'}]});
    const inspector = await open(scope, server, {drawn: false});
    const {page} = inspector;
    await inspector.goTo('ball');
    await inspector.shows('#entity-name', 'ball');
    await inspector.click('#step');
    await inspector.shows('#tick', '1');
    await page.keyboard.press('Space');
    await inspector.click('#chunks');
    await page.keyboard.press('Enter');
    await inspector.shows('#note-walker', /let go/);
    assert.equal(await page.getAttribute('#chunks', 'aria-pressed'), 'false');
    await page.keyboard.press('Escape');

    await inspector.click('#world-tab');
    await page.keyboard.press('ArrowRight');
    assert.equal(await page.getAttribute('#world-tab', 'aria-selected'), 'true');

    await page.focus('#pause');
    await page.keyboard.press('Tab');
    await page.keyboard.press('Space');
    await inspector.shows('#tick', '2');
    await page.focus('#world-tab');
    await page.keyboard.press('ArrowRight');
    await inspector.shows('#entity-name', 'ball');
    assert.equal((await server.get('v1/status')).tick, 2);
});

scenario('shortcuts work from a list and from the timeline, and not from text', async scope => {
    const server = await inspect(scope, await record(scope, tallyWorld(), 2000));
    const inspector = await open(scope, server, {drawn: false});
    const {page} = inspector;
    await inspector.shows('#verdict', 'Every hash matches');
    for (const [index, control] of ['#limit', '#scrub', '#speed'].entries()) {
        await page.focus(control);
        await page.keyboard.press('.');
        await inspector.shows('#tick', String(index + 1));
    }
    await page.selectOption('#speed', '0.25');
    await page.keyboard.press('p');
    await inspector.shows('#state', 'Playing');
    await inspector.click('#events-tab');
    await page.focus('#event-filter');
    await page.keyboard.type('p.t');
    assert.equal(await page.inputValue('#event-filter'), 'p.t');
    await inspector.polled();
    assert.equal((await server.get('v1/replay')).paused, false);
    await page.keyboard.press('Escape');
    await page.keyboard.press('P');
    await inspector.shows('#state', 'Paused');
});
