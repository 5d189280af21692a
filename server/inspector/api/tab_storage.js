// Keeps texts for the life of this tab. Where storage is switched off, they last only until a reload.

// One proxy may serve several servers, under different paths.
const keyOf = (/** @type {string} */ name) => `farfield-${name} ${new URL('.', location.href).pathname}`;

/** @param {string} name */
export function recall(name) {
    try {
        return sessionStorage.getItem(keyOf(name));
    } catch {
        return null;
    }
}

/** @param {string} name @param {string | null} text */
export function remember(name, text) {
    try {
        if (text === null) {
            sessionStorage.removeItem(keyOf(name));
        } else {
            sessionStorage.setItem(keyOf(name), text);
        }
    } catch {
        // The page works without it.
    }
}
