// The table of clients.

import {follow, showBodiesNear} from '../control/navigation.js';
import {clientColour} from '../scene/palette.js';
import {inChunk} from '../space/position.js';
import {element, fillRows, setText} from './dom.js';
import {formatCount, formatMs, formatPercent, formatRate} from './format.js';
import {attempt} from './toast.js';
/** @import {Client} from '../api/types.js' */
/** @import {Page} from '../control/page.js' */

const MAX_ROWS = 256;

/**
 * Those with the worst links, in order of id.
 * @template {{id: string}} T @param {(T & Partial<Client>)[]} clients @param {number} most
 */
export function worstClients(clients, most) {
    const badness = (/** @type {Partial<Client>} */ client) =>
        (client.round_trip_ms ?? 0) + (client.loss ?? 0) * 2000;
    return [...clients]
        .sort((a, b) => badness(b) - badness(a))
        .slice(0, most)
        .sort((a, b) => Number(BigInt(a.id) - BigInt(b.id)));
}

/** @param {Page} page @param {string} clientId */
async function visitClient(page, clientId) {
    const session = page.store.state.sessions.find(each => each.id === clientId);
    const entity = session?.entity ?? session?.viewpoint;
    if (entity) {
        await follow(page, entity);
    } else if (session?.window_centre) {
        await showBodiesNear(page, inChunk(session.window_centre, [16, 16, 16]));
    }
}

/**
 * A session has no link in a replay, or while it waits for its client to come back.
 * @param {Page} page @param {Client[]} clients
 */
export function showClients(page, clients) {
    const links = new Map(clients.map(client => [client.id, client]));
    const all = page.store.state.sessions.map(({id}) => ({id, ...links.get(id)}));
    const rows = worstClients(all, MAX_ROWS).map(({id}) => {
        const link = links.get(id);
        const cells = link
            ? [formatMs(link.round_trip_ms), formatPercent(link.loss), formatRate(link.sent_bytes_per_second)]
            : ['–', '–', '–'];
        return {key: id, cells: [id, ...cells], colour: clientColour(id)};
    });
    fillRows(element('clients'), rows, id => attempt(() => visitClient(page, id)));
    element('clients-table').hidden = rows.length === 0;
    setText(
        element('clients-note'),
        rows.length === 0
            ? 'Nobody is here.'
            : all.length > rows.length
              ? `The ${MAX_ROWS} worst links of ${formatCount(all.length)}.`
              : 'Choose one to follow it.',
    );
}
