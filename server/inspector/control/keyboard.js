// The keyboard: shortcuts press the controls that name them, and held keys move the camera or the driven entity.

import {Driver} from './driver.js';
import {select} from './selection.js';
/** @import {Page} from './page.js' */

// By place on the keyboard, so that they suit any layout.
const HELD_KEYS = /^(Key[WASDQE]|Arrow\w+|Space|Shift\w+|Equal|Minus)$/;
// These come before shortcuts, or on some layouts walking would pause the server.
const MOVING_LETTERS = /^Key[WASDQE]$/;
const REPEATING_SHORTCUTS = ['.', ','];
const ORBIT_RADIANS_PER_SECOND = 1.6;
const PAN_DISTANCES_PER_SECOND = 0.9;

export class HeldKeys extends Set {
    /**
     * 1, 0 or -1.
     * @param {string[]} positive @param {string[]} negative
     */
    axis(positive, negative) {
        return Number(positive.some(code => this.has(code))) - Number(negative.some(code => this.has(code)));
    }

    get shift() {
        return this.has('ShiftLeft') || this.has('ShiftRight');
    }
}

/**
 * Returns whether it moved. While driving, only the keys that zoom are the camera's.
 * @param {Page} page @param {HeldKeys} held @param {number} seconds
 */
function moveCamera({stage: {camera}, store}, held, seconds) {
    const pan = [held.axis(['KeyD'], ['KeyA']), held.axis(['KeyE'], ['KeyQ']), held.axis(['KeyW'], ['KeyS'])];
    const [yaw, pitch] = [held.axis(['ArrowRight'], ['ArrowLeft']), held.axis(['ArrowUp'], ['ArrowDown'])];
    const zoom = held.axis(['Minus'], ['Equal']);
    camera.zoomTo(camera.distance * Math.exp(zoom * 2 * seconds));
    if (store.state.driven) {
        return zoom !== 0;
    }
    if (pan.some(Boolean)) {
        store.stopFollowing();
        camera.pan(
            pan.map(
                part => part * camera.distance * PAN_DISTANCES_PER_SECOND * seconds * (held.shift ? 4 : 1),
            ),
        );
    }
    camera.orbit(yaw * ORBIT_RADIANS_PER_SECOND * seconds, pitch * ORBIT_RADIANS_PER_SECOND * seconds);
    return [...pan, yaw, pitch, zoom].some(Boolean);
}

/**
 * Whether keys are text, or are for a dialog.
 * @param {KeyboardEvent} event
 */
const isTyping = ({target}) =>
    document.querySelector('dialog[open]') !== null ||
    (target instanceof Element && target.matches('textarea, input:not([type=range])'));

/**
 * Whether the key works the focused control. Only one that was reached by keyboard is meant to be worked by it.
 * @param {KeyboardEvent} event @param {boolean} reachedByKeyboard
 */
function worksControl({target, key}, reachedByKeyboard) {
    const has = (/** @type {string} */ selector) => target instanceof Element && target.matches(selector);
    if (key.startsWith('Arrow')) {
        return has('input') || (reachedByKeyboard && has('select, [role=tab]'));
    }
    return (key === ' ' || key === 'Enter') && reachedByKeyboard && has('button, summary, select');
}

/**
 * As aria-keyshortcuts names it.
 * @param {KeyboardEvent} event
 */
function shortcutOf(event) {
    const {key, ctrlKey, metaKey, altKey, shiftKey} = event;
    if ((ctrlKey || metaKey || altKey) && !event.getModifierState('AltGraph')) {
        return altKey || shiftKey ? null : `Control+${key}`;
    }
    // Apple's keyboards label Backspace "delete".
    return key === 'Backspace' ? 'Delete' : key;
}

/**
 * Returns whether a control has that shortcut.
 * @param {string} shortcut @param {boolean} repeat
 */
function pressShortcut(shortcut, repeat) {
    const control = document.querySelector(`[aria-keyshortcuts="${CSS.escape(shortcut)}" i]:not([hidden])`);
    if (repeat && !REPEATING_SHORTCUTS.includes(shortcut)) {
        return control !== null;
    }
    if (control instanceof HTMLInputElement) {
        control.focus();
        control.select();
    } else if (control instanceof HTMLElement) {
        control.click();
    }
    return control !== null;
}

/** @param {Page} page */
function letGo({store}) {
    const {driven, followed, followedClient} = store.state;
    if (driven) {
        store.set({driven: null});
    } else if (followed || followedClient) {
        store.stopFollowing();
    } else {
        select(store, null);
    }
}

/** @param {Page} page */
export function startKeyboard(page) {
    const {stage, store} = page;
    const held = new HeldKeys();
    const driver = new Driver(page, held);
    const changed = () => {
        stage.redraw();
        if (store.state.driven) {
            driver.send();
        }
    };
    stage.animations.push(seconds => moveCamera(page, held, seconds));
    let pointedLast = false;
    addEventListener('pointerdown', () => (pointedLast = true), {capture: true});

    /** Returns whether the page has a use for it. @param {KeyboardEvent} event */
    const take = event => {
        const shortcut = shortcutOf(event);
        const isPlain = shortcut !== null && !shortcut.startsWith('Control+');
        if (shortcut === 'Escape') {
            letGo(page);
        } else if (
            shortcut &&
            !(isPlain && MOVING_LETTERS.test(event.code)) &&
            pressShortcut(shortcut, event.repeat)
        ) {
            return true;
        } else if (isPlain && HELD_KEYS.test(event.code)) {
            if (!held.has(event.code)) {
                held.add(event.code);
                changed();
            }
            return true;
        }
        return false;
    };
    const onKeyDown = (/** @type {KeyboardEvent} */ event) => {
        pointedLast &&= event.key !== 'Tab';
        if (!isTyping(event) && (store.state.driven || !worksControl(event, !pointedLast)) && take(event)) {
            event.preventDefault();
            // Some browsers press a button when Space comes up, whatever became of its going down.
            if (event.key === ' ') {
                stage.canvas.focus();
            }
        }
    };
    addEventListener('keydown', onKeyDown, {capture: true});
    addEventListener('keyup', event => held.delete(event.code) && changed());
    addEventListener('blur', () => {
        held.clear();
        changed();
    });
}
