// Keeps the admin token out of the address bar, and for the life of this tab so that a reload works.

// One proxy may serve several servers, under different paths.
const KEY = `farfield-token ${new URL('.', location.href).pathname}`;

/** Removes the token from the link's fragment, and returns it. */
export function takeTokenFromLink() {
    const found = /^#(?:.*&)?token=([^&]*)/.exec(location.hash);
    if (!found) {
        return null;
    }
    history.replaceState(null, '', location.pathname + location.search);
    try {
        return decodeURIComponent(found[1]);
    } catch {
        return found[1];
    }
}

export function recallToken() {
    try {
        return sessionStorage.getItem(KEY);
    } catch {
        return null;
    }
}

/** @param {string | null} token */
export function rememberToken(token) {
    try {
        if (token === null) {
            sessionStorage.removeItem(KEY);
        } else {
            sessionStorage.setItem(KEY, token);
        }
    } catch {
        // Storage is switched off, so a reload will ask for the token again.
    }
}
