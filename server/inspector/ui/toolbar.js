// The top bar and the switches over the view.

import {goTo} from '../control/go_to.js';
import {goHome} from '../control/navigation.js';
import {select} from '../control/selection.js';
import {whileBusy} from './busy.js';
import {button, element, find, make, setText, singleButton} from './dom.js';
import {formatCount} from './format.js';
import {attempt, toast} from './toast.js';
/** @import {Page} from '../control/page.js' */

const SWITCHES = /** @type {const} */ (['chunks', 'slabs', 'windows', 'plainFloats', 'panels']);

/** @param {Page} page */
function startTransport({store, world, transport}) {
    const pause = singleButton('pause', () => transport.togglePause());
    const step = button('step', () => transport.step(1));
    store.watch(['paused', 'readOnly', 'link'], ({paused, readOnly, link}) => {
        pause.disabled = step.disabled = readOnly;
        pause.classList.toggle('paused', paused);
        setText(element('pause-label'), !paused ? 'Pause' : world.replay ? 'Play' : 'Resume');
        const online = paused ? ['held', 'Paused'] : ['good', world.replay ? 'Playing' : 'Live'];
        const [tone, text] =
            link === 'online' ? online : ['bad', link === 'silent' ? 'No answer' : 'Offline'];
        element('state').className = `pill ${tone}`;
        setText(element('state'), text);
        element('read-only').hidden = !readOnly;
    });
    store.watch(['tick'], ({tick}) => setText(element('tick'), formatCount(tick)));
}

/** @param {Page} page */
function startUndo({edits, store, world, refresh}) {
    const undoNewest = async () => {
        const outcome = await edits.undo();
        if (outcome) {
            toast(outcome.message);
        }
        if (outcome?.restored) {
            select(store, outcome.restored);
        }
        refresh();
    };
    const undo = singleButton('undo', () => attempt(() => whileBusy(undo, undoNewest)));
    undo.hidden = world.replay;
    edits.onChange = () => (undo.disabled = !edits.canUndo || store.state.readOnly);
    store.watch(['readOnly'], edits.onChange);
}

/** @param {Page} page */
function startSearch(page) {
    const input = find('go-to', HTMLInputElement);
    if (page.world.replay) {
        input.placeholder = 'Go to tick 600, 11:05:30, #id, client 7';
    }
    element('go-to-form').addEventListener('submit', event => {
        event.preventDefault();
        attempt(async () => {
            const text = input.value;
            await goTo(page, text.trim());
            if (document.activeElement === input && input.value === text) {
                page.stage.canvas.focus();
            }
        });
    });
    for (const field of [input, element('event-filter')]) {
        field.addEventListener('keydown', event => event.key === 'Escape' && page.stage.canvas.focus());
    }
    button('home', () => attempt(() => goHome(page)));
}

/** The list of keys and the tooltips come from the controls themselves. */
function startHelp() {
    button('help', () => find('keys', HTMLDialogElement).showModal());
    for (const control of document.querySelectorAll('[aria-keyshortcuts]:not([hidden])')) {
        const [key, title] = ['aria-keyshortcuts', 'title'].map(name => control.getAttribute(name) ?? '');
        element('shortcuts').append(
            make(
                'dt',
                '',
                ...key
                    .replace('Control', 'Ctrl')
                    .split('+')
                    .map(part => make('kbd', '', part)),
            ),
            make('dd', '', title),
        );
        control.setAttribute('title', `${title} (${key.replace('Control', 'Ctrl')})`);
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
    startUndo(page);
    startSearch(page);
    startHelp();
}
