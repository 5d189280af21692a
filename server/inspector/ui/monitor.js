// Polls the server's status and its clients, for the counters, the warnings, the charts and the table.

import {poll} from '../api/poll.js';
import {clientColour, seriesColour} from '../scene/palette.js';
import {Chart} from './chart.js';
import {clientLabels} from './client_labels.js';
import {ClientsPanel, worstClients} from './clients_panel.js';
import {element, setText} from './dom.js';
import {formatCount, formatMs, formatPercent, formatRate} from './format.js';
/** @import {Client, Status, Timing, Timings} from '../api/types.js' */
/** @import {Page} from '../control/page.js' */

const PERIOD_MS = 500;
const MAX_CHARTED_CLIENTS = 64;
const LATE_ALARM_MS = 60000; // as long as the charts show it

/** @type {Record<string, string>} */
const SLOWEST_COLOURS = {slowest: seriesColour(2), '99th percentile': seriesColour(4), mean: seriesColour(0)};

/** @param {Record<string, Timing>} phases @returns {[string, number][]} */
const means = phases => Object.entries(phases).map(([name, {mean}]) => [name, mean]);

/** Returns a function that takes a status, and says whether any tick has been late since the one before. */
function startLateCounter() {
    /** @type {number | null} */
    let before = null;
    let lastLateMs = -Infinity;
    element('late').hidden = false;
    return (/** @type {Timings} */ {late_ticks: late, lost_ticks: lost}) => {
        const isNew = before !== null && late + lost > before;
        before = late + lost;
        lastLateMs = isNew ? performance.now() : lastLateMs;
        setText(element('count-late'), formatCount(late + lost));
        element('late').classList.toggle('alarm', performance.now() - lastLateMs < LATE_ALARM_MS);
        return isNew;
    };
}

/**
 * Returns a function that adds a sample to each.
 * @param {Page} page
 */
function startCharts({store}) {
    const inOrder = (/** @type {string} */ _, /** @type {number} */ index) => seriesColour(index);
    const stack = {stacked: true, colour: inOrder};
    const label = (/** @type {string} */ id) => clientLabels(store.state.sessions)(id);
    const byClient = {stacked: false, colour: clientColour, label};
    const countLate = startLateCounter();
    const tick = new Chart({...stack, title: 'Tick time', least: 0.05, format: formatMs});
    const slowest = new Chart({
        stacked: false,
        colour: name => SLOWEST_COLOURS[name],
        title: 'Slowest ticks',
        least: 0.05,
        format: formatMs,
    });
    const step = new Chart({...stack, title: 'Simulation step', least: 0.05, format: formatMs});
    const bandwidth = new Chart({...stack, title: 'Bandwidth', least: 1000, format: formatRate});
    const roundTrip = new Chart({...byClient, title: 'Round trip', least: 10, format: formatMs});
    const loss = new Chart({...byClient, title: 'Packet loss', least: 0.05, format: formatPercent});
    /** @type {Timings | null} */
    let last = null;
    return (/** @type {Timings} */ now, /** @type {Client[]} */ clients) => {
        const before = last;
        tick.add(means(now.phase_ms));
        slowest.add(
            [
                ['slowest', now.tick_ms.max],
                ['99th percentile', now.tick_ms.p99],
                ['mean', now.tick_ms.mean],
            ],
            countLate(now),
        );
        step.add(means(now.step_phase_ms));
        if (before && now.uptime_seconds > before.uptime_seconds) {
            const rate = (/** @type {keyof Timings['network']} */ key) =>
                (now.network[key] - before.network[key]) / (now.uptime_seconds - before.uptime_seconds);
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
    const addSamples = world.replay ? null : startCharts(page);
    const table = new ClientsPanel(page);
    element('charts').hidden = world.replay;
    poll(PERIOD_MS, async () => {
        /** @type {Status & Timings} */
        const status = await api.get('v1/status');
        /** @type {{items: Client[]}} */
        const {items} = status.clients > 0 && !world.replay ? await api.get('v1/clients') : {items: []};
        showStatus(status);
        table.show(items);
        addSamples?.(status, items);
    });
}
