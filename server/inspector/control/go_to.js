// Reads what is typed into "Go to". Text that could mean several places is refused, with a spelling for each.

import {hasStatus} from '../api/client.js';
import {parsePosition} from '../space/position.js';
import {splitCoordinates} from '../space/position_text.js';
import {clientsCalled} from '../ui/client_labels.js';
import {formatCount, formatDuration} from '../ui/format.js';
import {toast} from '../ui/toast.js';
import {beginJourney, follow, followClient, jumpTo, jumpToGround} from './navigation.js';
import {formatTime, isTime, readTime, unixMsAt} from './recording_time.js';
/** @import {Entity, Replay} from '../api/types.js' */
/** @import {Page} from './page.js' */

const MAX_NAMESAKES = 1000;
const MAX_NAME_BYTES = 127;
const MAX_SPELLINGS = 4;
const COUNT = /^(?:\d+|\d{1,3}(?:[, _]\d{3})+)$/;
const NOT_A_RECORDING =
    'a live server cannot go to another time; "farfield replay DIR --inspect" opens its recording';

/** @typedef {{spelling: string, go: () => unknown}} Destination */

/** @param {string} text */
const countOf = text => Number(text.replace(/\D/g, ''));

/** @param {Page} page @returns {Promise<Replay>} */
async function recordingOf({api, world}) {
    if (!world.replay) {
        throw new RangeError(NOT_A_RECORDING);
    }
    return api.peek('v1/replay');
}

/** @param {Page} page @param {string} text @returns {Promise<Destination[]>} */
async function tickCalled(page, text) {
    const {first_tick: first, last_tick: last} = await recordingOf(page);
    const tick = countOf(text);
    if (tick < first || tick > last) {
        throw new RangeError(`the recording runs from tick ${formatCount(first)} to ${formatCount(last)}`);
    }
    return [{spelling: `tick ${tick}`, go: () => page.transport.pauseAt(tick)}];
}

/** @param {Page} page @param {string} text @returns {Promise<Destination[]>} */
async function timesCalled(page, text) {
    const replay = await recordingOf(page);
    const rate = page.world.tick_rate;
    const readings = readTime(replay, rate, text);
    if (readings.length === 0) {
        const ends = [replay.clock[0]?.unix_ms, unixMsAt(replay, rate, replay.last_tick)];
        const span =
            ends[0] && ends[1]
                ? `, from ${formatTime(ends[0])} to ${formatTime(ends[1])}`
                : ' and has no times of day';
        const duration = formatDuration((replay.last_tick - replay.first_tick) / rate);
        throw new RangeError(`${text} is outside the recording, which lasts ${duration}${span}`);
    }
    return readings.map(({spelling, tick}) => ({spelling, go: () => page.transport.pauseAt(tick)}));
}

/** @param {Page} page @param {string} id @returns {Destination} */
const toClient = (page, id) => ({spelling: `client ${id}`, go: () => followClient(page, id)});

/** @param {Page} page @param {string} text @returns {Destination[]} */
const presentClients = (page, text) =>
    clientsCalled(page.store.state.sessions, text).map(id => toClient(page, id));

/**
 * A whole id will do for one that is away, since it may come.
 * @param {Page} page @param {string} text
 */
function anyClient(page, text) {
    const present = presentClients(page, text);
    if (present.length === 0 && !isId(text)) {
        throw new RangeError(`no client is labelled ${text}`);
    }
    return present.length > 0 ? present : [toClient(page, String(BigInt(text)))];
}

/** @param {string} text */
const isId = text => /^\d{1,20}$/.test(text) && BigInt(text) < 2n ** 64n;

/** @param {Page} page @param {string} id @returns {Promise<Destination[]>} */
async function entityWithId(page, id) {
    try {
        await page.api.get(`v1/entities/${id}`);
    } catch (error) {
        if (hasStatus(error, 404)) {
            return [];
        }
        throw error;
    }
    return [{spelling: `#${id}`, go: () => follow(page, id)}];
}

/**
 * Of several, it is the one after the selected.
 * @param {Page} page @param {string} name @returns {Promise<Destination[]>}
 */
async function entitiesNamed(page, name) {
    const fits = new TextEncoder().encode(name).length <= MAX_NAME_BYTES;
    /** @type {{items: Entity[], next?: string | null}} */
    const {items, next} = fits
        ? await page.api.get('v1/entities', {name, limit: MAX_NAMESAKES})
        : {items: []};
    const index = (items.findIndex(entity => entity.id === page.store.state.selected) + 1) % items.length;
    const go = async () => {
        await follow(page, items[index].id);
        if (items.length > 1) {
            const count = `${next ? 'more than ' : ''}${formatCount(items.length)}`;
            toast(
                `This is ${index + 1} of ${count} entities named "${name}". Enter the name again for the next.`,
            );
        }
    };
    return items.length > 0 ? [{spelling: `name ${name}`, go}] : [];
}

/** @param {Page} page @param {string} text @returns {Destination[]} */
function positionCalled(page, text) {
    const parts = splitCoordinates(text);
    if (parts && parts.length > 3) {
        throw new RangeError('a position is X, Y, Z, or X, Z for the ground there');
    }
    if (!parts) {
        return [];
    }
    const position = parsePosition(parts.length === 3 ? parts : [parts[0], '0', parts[1]]);
    return [
        {spelling: parts.join(', '), go: () => (parts.length === 3 ? jumpTo : jumpToGround)(page, position)},
    ];
}

/**
 * A way of reading it that fails is reported only if no other finds anything.
 * @param {Page} page @param {string} text
 */
async function destinationsOf(page, text) {
    const [, word = '', rest = ''] = /^(#|entity|client|player|tick|name\s)\s*#?(.+)$/is.exec(text) ?? [];
    const label = word.trim().toLowerCase();
    if (label === '#' && isId(rest)) {
        return [{spelling: text, go: () => follow(page, rest)}];
    }
    const results = await Promise.allSettled(
        [
            () => (isTime(text) ? timesCalled : positionCalled)(page, text),
            () => (label === 'tick' && COUNT.test(rest) ? tickCalled(page, rest) : []),
            () => (page.world.replay && COUNT.test(text) ? tickCalled(page, text) : []),
            () => (/^(client|player)$/.test(label) && /^[\d….]+$/.test(rest) ? anyClient(page, rest) : []),
            () => presentClients(page, text),
            () => (label === 'entity' && isId(rest) ? entityWithId(page, rest) : []),
            () => (isId(text) ? entityWithId(page, text) : []),
            () => entitiesNamed(page, label === 'name' ? text.slice(word.length).trim() : text),
        ].map(async read => read()),
    );
    const found = results.flatMap(result => (result.status === 'fulfilled' ? result.value : []));
    const failure = results.find(result => result.status === 'rejected');
    if (found.length === 0 && failure?.status === 'rejected') {
        throw failure.reason;
    }
    // A spelling that a refusal gives must lead to one place, even if an entity has it as its name.
    const exact = found.filter(destination => destination.spelling === text);
    return exact.length === 1 ? exact : found;
}

/** @param {Page} page @param {string} text */
export async function goTo(page, text) {
    const isLatest = beginJourney();
    const destinations = await destinationsOf(page, text);
    if (destinations.length === 0) {
        const also = page.world.replay ? 'tick 600, a time, ' : '';
        throw new RangeError(
            `no entity is named "${text}"; "Go to" also takes #12, client 7, ${also}or a position such as 1e15, 0, -20`,
        );
    }
    if (destinations.length > 1) {
        const spellings = destinations.slice(0, MAX_SPELLINGS).map(({spelling}) => `"${spelling}"`);
        const more = destinations.length > MAX_SPELLINGS ? ['the like'] : [];
        throw new RangeError(`"${text}" is ambiguous; enter ${[...spellings, ...more].join(' or ')}`);
    }
    if (isLatest()) {
        await destinations[0].go();
    }
}
