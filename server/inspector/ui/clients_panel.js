// The table of clients, with the worst links first unless another column is chosen.

import {followClient} from '../control/navigation.js';
import {clientColour} from '../scene/palette.js';
import {clientLabels} from './client_labels.js';
import {element, fillRows, setText} from './dom.js';
import {formatCount, formatMs, formatPercent, formatRate} from './format.js';
import {attempt} from './toast.js';
/** @import {Client} from '../api/types.js' */
/** @import {Page} from '../control/page.js' */

const MAX_ROWS = 256;
// Losing every packet counts as much as a round trip of this long.
const TOTAL_LOSS_MS = 2000;

/** What each order puts first the most of. @type {Record<string, (link: Client) => number>} */
const MEASURES = {
    worst: link => link.round_trip_ms + link.loss * TOTAL_LOSS_MS,
    id: () => 0,
    round_trip: link => link.round_trip_ms,
    loss: link => link.loss,
    sent: link => link.sent_bytes_per_second,
};

/** @param {Client[]} clients @param {number} most */
export const worstClients = (clients, most) =>
    [...clients].sort((a, b) => MEASURES.worst(b) - MEASURES.worst(a)).slice(0, most);

export class ClientsPanel {
    #order = 'worst';
    /** @type {Map<string, Client>} */
    #links = new Map();
    /** @type {string[]} */
    #listed = [];
    #page;

    /** @param {Page} page */
    constructor(page) {
        this.#page = page;
        const headings = [...element('clients-table').querySelectorAll('th[data-order]')];
        for (const heading of headings) {
            heading.addEventListener('click', () => {
                const order = heading.getAttribute('data-order') ?? '';
                this.#order = this.#order === order ? 'worst' : order;
                headings.forEach(each => each.removeAttribute('aria-sort'));
                if (this.#order === order) {
                    heading.setAttribute('aria-sort', order === 'id' ? 'ascending' : 'descending');
                }
                this.#draw();
            });
        }
    }

    /** @param {Client[]} clients */
    show(clients) {
        this.#links = new Map(clients.map(client => [client.id, client]));
        this.#draw();
    }

    /**
     * A session has no link in a replay, or while it waits for its client to come back, which is the worst of all.
     * @param {string} id
     */
    #measure(id) {
        const link = this.#links.get(id);
        return link || this.#order === 'id'
            ? MEASURES[this.#order](/** @type {Client} */ (link))
            : Number.MAX_VALUE;
    }

    #draw() {
        const {sessions} = this.#page.store.state;
        const sorted = sessions.map(({id}) => id).sort((a, b) => this.#measure(b) - this.#measure(a));
        // Rows stay where they are under the pointer, so that the one that is aimed at is the one that is chosen.
        const present = new Set(sorted);
        const kept = element('clients').matches(':hover') ? this.#listed.filter(id => present.has(id)) : [];
        this.#listed = [...new Set([...kept, ...sorted])].slice(0, MAX_ROWS);
        const label = clientLabels(sessions);
        const rows = this.#listed.map(id => {
            const link = this.#links.get(id);
            const cells = link
                ? [
                      formatMs(link.round_trip_ms),
                      formatPercent(link.loss),
                      formatRate(link.sent_bytes_per_second),
                  ]
                : ['–', '–', '–'];
            return {key: id, cells: [label(id), ...cells], colour: clientColour(id), title: `Client ${id}`};
        });
        fillRows(element('clients'), rows, id => attempt(() => followClient(this.#page, id)));
        element('clients-table').hidden = rows.length === 0;
        const count =
            sessions.length > rows.length ? `The first ${MAX_ROWS} of ${formatCount(sessions.length)}. ` : '';
        const order = this.#order === 'worst' && this.#links.size > 1 ? 'The worst links come first. ' : '';
        setText(
            element('clients-note'),
            rows.length === 0 ? 'Nobody is here.' : `${count}${order}Choose one to follow it.`,
        );
    }
}
