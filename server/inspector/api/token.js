// Finds the admin token in a link or in what was pasted, and keeps it out of the address bar.

/** @param {string} text that may hold a link */
function tokenOfLink(text) {
    const found = /#(?:\S*&)?token=([^&\s"<>]*)/.exec(text);
    try {
        return found && decodeURIComponent(found[1]);
    } catch {
        return found && found[1];
    }
}

/** Removes the token from the address bar, and returns it. */
export function takeTokenFromLink() {
    const token = tokenOfLink(location.hash);
    if (token !== null) {
        history.replaceState(null, '', location.pathname + location.search);
    }
    return token;
}

/**
 * Takes the token alone, a link with any words round it, a header, or the setting of a variable.
 * @param {string} text
 */
export const tokenOfPaste = text =>
    tokenOfLink(text) ??
    text
        .trim()
        .replace(/^(?:(?:Authorization:\s*)?Bearer\s+|(?:export\s+)?FARFIELD_\w+_TOKEN=)/i, '')
        .replace(/^(["'])(.*)\1$/, '$2');
