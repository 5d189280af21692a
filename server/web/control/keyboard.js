// The keyboard: shortcuts press the controls that name them, and held keys move the camera or the driven entity.

import {Driver} from './driver.js';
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
 * Returns whether it moved.
 * @param {Page} page @param {HeldKeys} held @param {number} seconds
 */
function moveCamera({stage: {camera}, store}, held, seconds) {
    const pan = [held.axis(['KeyD'], ['KeyA']), held.axis(['KeyE'], ['KeyQ']), held.axis(['KeyW'], ['KeyS'])];
    const [yaw, pitch] = [held.axis(['ArrowRight'], ['ArrowLeft']), held.axis(['ArrowUp'], ['ArrowDown'])];
    const zoom = held.axis(['Minus'], ['Equal']);
    if (pan.some(Boolean)) {
        store.set({followed: null});
        camera.pan(
            pan.map(
                part => part * camera.distance * PAN_DISTANCES_PER_SECOND * seconds * (held.shift ? 4 : 1),
            ),
        );
    }
    camera.orbit(yaw * ORBIT_RADIANS_PER_SECOND * seconds, pitch * ORBIT_RADIANS_PER_SECOND * seconds);
    camera.zoomTo(camera.distance * Math.exp(zoom * 2 * seconds));
    return [...pan, yaw, pitch, zoom].some(Boolean);
}

/**
 * Whether the focused control has its own use for the key.
 * @param {KeyboardEvent} event
 */
function belongsToControl({target, key}) {
    if (!(target instanceof Element) || target.closest('dialog, textarea, select, input:not([type=range])')) {
        return true;
    }
    return (
        (target.matches('input, [role=tab]') && key.startsWith('Arrow')) ||
        (target.matches('button, summary') && (key === ' ' || key === 'Enter'))
    );
}

/**
 * Returns whether a control has that shortcut.
 * @param {KeyboardEvent} event
 */
function pressShortcut({key, repeat}) {
    if (repeat && !REPEATING_SHORTCUTS.includes(key)) {
        return false;
    }
    const control = document.querySelector(`[aria-keyshortcuts="${CSS.escape(key)}" i]:not([hidden])`);
    if (control instanceof HTMLInputElement) {
        control.focus();
        control.select();
    } else if (control instanceof HTMLElement) {
        control.click();
    }
    return control !== null;
}

/** @param {Page} page */
export function startKeyboard(page) {
    const {stage, store} = page;
    const held = new HeldKeys();
    const driver = new Driver(page, held);
    const changed = () => (store.state.driven ? driver.send() : stage.redraw());
    stage.animations.push(seconds => !store.state.driven && moveCamera(page, held, seconds));

    addEventListener('keydown', event => {
        if (event.ctrlKey || event.metaKey || event.altKey || belongsToControl(event)) {
            return;
        }
        if (event.key === 'Escape') {
            const {driven, followed} = store.state;
            store.set(driven ? {driven: null} : followed ? {followed: null} : {selected: null});
        } else if (!MOVING_LETTERS.test(event.code) && pressShortcut(event)) {
            event.preventDefault();
        } else if (HELD_KEYS.test(event.code)) {
            event.preventDefault();
            if (!event.repeat) {
                held.add(event.code);
                changed();
            }
        }
    });
    addEventListener('keyup', event => held.delete(event.code) && changed());
    addEventListener('blur', () => {
        held.clear();
        changed();
    });
}
