// Gets a token, from the link or from the user, and shows the state of the link to the server.

import {recall, remember} from '../api/tab_storage.js';
import {takeTokenFromLink, tokenOfPaste} from '../api/token.js';
import {element, find, setText} from './dom.js';
/** @import {Api} from '../api/client.js' */
/** @import {Store} from '../control/store.js' */

/** @param {Api} api @param {Store} store */
export function startGate(api, store) {
    const dialog = find('gate', HTMLDialogElement);
    const input = find('token', HTMLInputElement);
    const use = (/** @type {string} */ token) => {
        remember('token', token);
        dialog.close();
        api.useToken(token);
    };

    api.onLink = link => {
        store.set({link});
        element('lost').hidden = link !== 'lost' && link !== 'silent';
        if (link === 'refused') {
            remember('token', null);
            setText(element('gate-problem'), 'That token does not open this server.');
            dialog.showModal();
        }
    };
    element('gate-form').addEventListener('submit', event => {
        event.preventDefault();
        const token = tokenOfPaste(input.value);
        input.value = '';
        use(token);
    });
    dialog.addEventListener('cancel', event => event.preventDefault());
    dialog.addEventListener('close', () => api.hasToken || dialog.showModal());
    // A link that is pasted into this tab changes only the fragment.
    addEventListener('hashchange', () => {
        const token = takeTokenFromLink();
        if (token) {
            use(token);
        }
    });

    const token = takeTokenFromLink() || recall('token');
    if (token) {
        use(token);
    } else {
        dialog.showModal();
    }
}
