// The page on a recording.

import assert from 'node:assert/strict';
import {open} from './support/browser.js';
import {record} from './support/recordings.js';
import {scenario} from './support/scenario.js';
import {eventually, inspect} from './support/server.js';
import {tallyWorld} from './support/worlds.js';

scenario('a replay is scrubbed both ways, stepped, and played to its end', async scope => {
    const server = await inspect(scope, await record(scope, tallyWorld(), 200));
    const inspector = await open(scope, server);
    const {page} = inspector;
    await inspector.shows('#verdict', 'Every hash matches');
    await inspector.shows('#elapsed', '0:00.0 / 0:03.3');
    await inspector.goTo('dial');
    await inspector.shows('#entity-name', 'dial');
    for (const absent of ['#charts', '#spawn', '#drive', '#remove']) {
        await inspector.shows(absent, '(hidden)');
    }

    // The dial moves 0.1 m a tick.
    await inspector.drag([0.1, 0.5], [1, 0.5], 'left', '#scrub');
    await inspector.looksAt(['20.00', '0.00', '0.00']);
    await page.mouse.click(...(await inspector.pointOf('#scrub', 0.5, 0.5)));
    await inspector.shows('#tick', '100');
    await inspector.looksAt(['10.00', '0.00', '0.00']);
    await inspector.press(',');
    await inspector.looksAt(['9.90', '0.00', '0.00']);
    await inspector.press('.');
    await inspector.looksAt(['10.00', '0.00', '0.00']);

    await page.selectOption('#speed', '8');
    await eventually(async () => assert.equal((await server.get('v1/replay')).speed, 8));
    await inspector.press('p');
    await inspector.shows('#elapsed', '0:03.3 / 0:03.3');
    await inspector.shows('#state', 'Paused');
});

scenario('a replay marks its divergence on the timeline, and goes to it', async scope => {
    // This game reads the clock on tick 150, so it diverges once the clock shows another second.
    const trace = await record(scope, tallyWorld({clock_at: 150}), 200);
    const second = Math.floor(Date.now() / 1000);
    await eventually(() => assert.ok(Date.now() / 1000 > second + 1.1));
    const inspector = await open(scope, await inspect(scope, trace));
    await inspector.shows('#verdict', 'Diverges');
    await inspector.shows('#problems', /^Divergence at tick 150\s+\S/);
    const [markX] = await inspector.pointOf('#marks .divergence', 0.5, 0);
    const [railX] = await inspector.pointOf('#rail', 0.75, 0);
    assert.ok(Math.abs(markX - railX) < 1);
    await inspector.click('#problems button');
    await inspector.shows('#tick', '150');
});
