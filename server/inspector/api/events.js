// Reads the server-sent events with fetch, since EventSource cannot send the token in a header.

import {RETRY_MS, sleep, tolerateApiError} from './poll.js';
/** @import {Api} from './client.js' */

// The server writes a comment after 5 s of silence.
const SILENCE_MS = 20000;

/** @param {string} block */
function parseEvent(block) {
    const lines = [...block.matchAll(/^(id|event|data): ?([^\n]*)/gm)];
    return Object.fromEntries(lines.map(line => [line[1], line[2]]));
}

/**
 * Passes on each event after that id once, across reconnections, until the signal ends it.
 * Without an id, a live server first gives that of its newest event, with the type "place".
 * @param {Api} api @param {string | null} after @param {AbortSignal} ended
 * @param {(type: string, data: string, id: string) => void} onEvent
 */
export async function followEvents(api, after, ended, onEvent) {
    let stop = new AbortController();
    ended.addEventListener('abort', () => stop.abort());
    while (!ended.aborted) {
        stop = new AbortController();
        const response = await api
            .open('v1/events', after === null ? {} : {after}, {signal: stop.signal})
            .catch(tolerateApiError);
        const reader = response?.body?.pipeThrough(new TextDecoderStream()).getReader();
        let pending = '';
        while (reader) {
            const watchdog = setTimeout(() => stop.abort(), SILENCE_MS);
            const piece = await reader.read().catch(() => null);
            clearTimeout(watchdog);
            if (!piece || piece.done) {
                break;
            }
            const blocks = (pending + piece.value).split('\n\n');
            pending = blocks.pop() ?? '';
            for (const event of blocks.map(parseEvent).filter(each => each.id)) {
                after = event.id;
                if (!ended.aborted) {
                    onEvent(event.event ?? 'place', event.data, event.id);
                }
            }
        }
        await sleep(RETRY_MS);
    }
}
