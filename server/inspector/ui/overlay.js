// The text over the 3D view: name tags, where the camera is, and notes on what is shown.

import {sessionOf} from '../control/selection.js';
import {VEHICLE} from '../scene/frame.js';
import {clientColour} from '../scene/palette.js';
import {asPlainFloats, between, formatPosition} from '../space/position.js';
import {add, length} from '../space/vector.js';
import {clientLabels} from './client_labels.js';
import {element, make, setText} from './dom.js';
import {formatCount, formatLength} from './format.js';
/** @import {Page} from '../control/page.js' */
/** @import {Viewpoint} from '../scene/camera.js' */
/** @import {Frame} from '../scene/frame.js' */

const MAX_TAGS = 16;

/** @param {Page} page @param {Frame} frame @param {Viewpoint} viewpoint */
function placeTags({store: {state}, stage}, frame, viewpoint) {
    const clients = new Map(state.sessions.map(({id, entity}) => [entity, id]));
    const anchor = between(viewpoint.eye, frame.anchor);
    const tagged = frame.bodies
        .filter(body => clients.has(body.id) && state.windows && !state.plainFloats && stage.canDraw)
        .map(body => ({
            client: clients.get(body.id) ?? '',
            top: add(add(anchor, body.place), [0, body.form.half[1] + 0.7, 0]),
        }))
        .filter(({top}) => viewpoint.sees(top, 0) && length(top) < viewpoint.distance * 4 + 100)
        .slice(0, MAX_TAGS);
    const list = element('tags');
    [...list.children].slice(tagged.length).forEach(tag => tag.remove());
    tagged.forEach(({client, top}, index) => {
        const tag = /** @type {HTMLElement} */ (
            list.children[index] ?? list.appendChild(make('span', 'tag'))
        );
        const [x, y] = viewpoint.project(top);
        setText(tag, clientLabels(state.sessions)(client));
        tag.style.background = clientColour(client);
        tag.style.translate = `${(x + 1) * 50}cqw ${(1 - y) * 50}cqh`;
    });
}

/** @param {Page} page @param {Frame} frame @param {Viewpoint} viewpoint */
function describe({store: {state}, stage}, frame, {target, eye}) {
    formatPosition(target, 2).forEach((text, axis) => setText(element(`at-${'xyz'[axis]}`), text));
    setText(element('at-chunk'), target.chunk.join(', '));
    const gap = formatLength(asPlainFloats(eye).gap);
    const notes = {
        'note-floats': state.plainFloats && `Plain global floats: here they are ${gap} apart.`,
        'note-bodies': frame.more
            ? `Showing the nearest ${formatCount(frame.bodies.length)} bodies.`
            : frame.bodies.length === 0 && stage.canDraw && 'No bodies near here.',
    };
    for (const [id, text] of Object.entries(notes)) {
        element(id).hidden = !text;
        setText(element(id), text || '');
    }
}

/** @param {Page} page */
export function startOverlay(page) {
    const {stage, store} = page;
    element('no-webgl').hidden = stage.canDraw;
    stage.afterDraw.push((frame, viewpoint) => {
        placeTags(page, frame, viewpoint);
        describe(page, frame, viewpoint);
    });
    store.watch(['followed', 'followedClient', 'absent', 'sessions'], state => {
        const {followed, followedClient: client, absent} = state;
        const lack = client && sessionOf(state, client) ? 'has no avatar' : 'is not in the world';
        element('note-following').hidden = client
            ? followed !== null
            : followed === null || followed !== absent;
        setText(
            element('note-following'),
            `Following ${client ? `client ${client}` : `entity ${followed}`}, which ${lack} at this tick.`,
        );
    });
    store.watch(['driven'], ({driven}) => {
        const isCar = Boolean((stage.playback.newest?.byId.get(driven ?? '')?.flags ?? 0) & VEHICLE);
        element('note-car').hidden = !driven || !isCar;
        element('note-walker').hidden = !driven || isCar;
    });
}
