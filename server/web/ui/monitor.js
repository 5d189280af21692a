// Polls the server's status and its clients, for the counters, the warnings, the charts and the table.

import {poll} from '../api/poll.js';
import {clientColour, seriesColour} from '../scene/palette.js';
import {Chart} from './chart.js';
import {showClients, worstClients} from './clients_panel.js';
import {element, setText} from './dom.js';
import {formatCount, formatMs, formatPercent, formatRate, shortId} from './format.js';
/** @import {Client, Status, Timing, Timings} from '../api/types.js' */
/** @import {Page} from '../control/page.js' */

const PERIOD_MS = 500;
const MAX_CHARTED_CLIENTS = 64;

/** @param {Record<string, Timing>} phases @returns {[string, number][]} */
const means = phases => Object.entries(phases).map(([name, {mean}]) => [name, mean]);

/** Returns a function that adds a sample to each. */
function startCharts() {
    const inOrder = (/** @type {string} */ _, /** @type {number} */ index) => seriesColour(index);
    const stack = {stacked: true, colour: inOrder};
    const byClient = {stacked: false, colour: clientColour, label: shortId};
    const tick = new Chart({...stack, title: 'Tick time', least: 0.05, format: formatMs});
    const step = new Chart({...stack, title: 'Simulation step', least: 0.05, format: formatMs});
    const bandwidth = new Chart({...stack, title: 'Bandwidth', least: 1000, format: formatRate});
    const roundTrip = new Chart({...byClient, title: 'Round trip', least: 10, format: formatMs});
    const loss = new Chart({...byClient, title: 'Packet loss', least: 0.05, format: formatPercent});
    /** @type {Timings | null} */
    let last = null;
    return (/** @type {Timings} */ now, /** @type {Client[]} */ clients) => {
        const before = last;
        tick.add(means(now.phase_ms));
        step.add(means(now.step_phase_ms));
        // A restart sets the counters back.
        if (before && now.uptime_seconds > before.uptime_seconds) {
            const rate = (/** @type {keyof Timings['network']} */ key) =>
                Math.max(now.network[key] - before.network[key], 0) /
                (now.uptime_seconds - before.uptime_seconds);
            bandwidth.add([
                ['sent', rate('bytes_sent')],
                ['received', rate('bytes_received')],
            ]);
        }
        const charted = worstClients(clients, MAX_CHARTED_CLIENTS);
        roundTrip.add(charted.map(client => [client.id, client.round_trip_ms]));
        loss.add(charted.map(client => [client.id, client.loss]));
        last = now;
    };
}

/** @param {Status} status */
function showStatus({entities, awake_entities: awake, clients, fault, journal}) {
    Object.entries({entities, awake, clients}).forEach(([name, count]) =>
        setText(element(`count-${name}`), formatCount(count)),
    );
    const trouble = fault ?? (journal.healthy ? '' : `The journal is failing: ${journal.problem}`);
    element('trouble').hidden = !trouble;
    setText(element('trouble'), trouble);
}

/** @param {Page} page */
export function startMonitor(page) {
    const {api, world} = page;
    const addSamples = world.replay ? null : startCharts();
    element('charts').hidden = world.replay;
    poll(PERIOD_MS, async () => {
        /** @type {Status & Timings} */
        const status = await api.get('v1/status');
        /** @type {{items: Client[]}} */
        const {items} = status.clients > 0 && !world.replay ? await api.get('v1/clients') : {items: []};
        showStatus(status);
        showClients(page, items);
        addSamples?.(status, items);
    });
}
