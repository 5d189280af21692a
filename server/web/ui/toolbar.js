// The top bar and the switches over the view.

import {goHome, goTo} from '../control/navigation.js';
import {button, element, find, make, setText} from './dom.js';
import {formatCount} from './format.js';
import {attempt} from './toast.js';
/** @import {Page} from '../control/page.js' */

const SWITCHES = /** @type {const} */ (['chunks', 'slabs', 'windows', 'plainFloats', 'panels']);

/** @param {Page} page */
function startTransport({api, store, world, refresh}) {
    const pause = button('pause', () =>
        attempt(async () => {
            await api.post(store.state.paused ? 'v1/resume' : 'v1/pause');
            refresh();
        }),
    );
    const step = button('step', () =>
        attempt(async () => {
            if (!store.state.paused) {
                await api.post('v1/pause');
            }
            await api.post('v1/step');
            refresh();
        }),
    );
    store.watch(['paused', 'readOnly', 'link'], ({paused, readOnly, link}) => {
        pause.disabled = step.disabled = readOnly;
        pause.classList.toggle('paused', paused);
        setText(element('pause-label'), !paused ? 'Pause' : world.replay ? 'Play' : 'Resume');
        const online = paused ? ['held', 'Paused'] : ['good', world.replay ? 'Playing' : 'Live'];
        const [tone, text] = link === 'online' ? online : ['bad', 'Offline'];
        element('state').className = `pill ${tone}`;
        setText(element('state'), text);
        element('read-only').hidden = !readOnly;
    });
    store.watch(['tick'], ({tick}) => setText(element('tick'), formatCount(tick)));
}

/** @param {Page} page */
function startSearch(page) {
    const input = find('go-to', HTMLInputElement);
    element('go-to-form').addEventListener('submit', event => {
        event.preventDefault();
        attempt(async () => {
            await goTo(page, input.value.trim());
            page.stage.canvas.focus();
        });
    });
    input.addEventListener('keydown', event => event.key === 'Escape' && page.stage.canvas.focus());
    button('home', () => attempt(() => goHome(page)));
}

/** The list of keys and the tooltips come from the controls themselves. */
function startHelp() {
    button('help', () => find('keys', HTMLDialogElement).showModal());
    for (const control of document.querySelectorAll('[aria-keyshortcuts]:not([hidden])')) {
        const [key, title] = ['aria-keyshortcuts', 'title'].map(name => control.getAttribute(name) ?? '');
        element('shortcuts').append(make('dt', '', make('kbd', '', key)), make('dd', '', title));
        control.setAttribute('title', `${title} (${key})`);
    }
    for (const closer of document.querySelectorAll('[data-closes]')) {
        closer.addEventListener('click', () => closer.closest('dialog')?.close());
    }
}

/** @param {Page} page */
export function startToolbar(page) {
    const {store} = page;
    for (const key of SWITCHES) {
        const toggle = button(key, () => store.set({[key]: !store.state[key]}));
        store.watch([key], state => toggle.setAttribute('aria-pressed', String(state[key])));
    }
    store.watch(['panels'], ({panels}) => document.body.classList.toggle('bare', !panels));
    element('replay-badge').hidden = !page.world.replay;
    startTransport(page);
    startSearch(page);
    startHelp();
}
