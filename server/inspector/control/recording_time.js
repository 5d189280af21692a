// Converts between a recording's ticks, its elapsed time and the time of day at which it was made.

/** @import {Replay} from '../api/types.js' */

const DAY_MS = 86400000;
const TIME = /^(\+)?(?:(\d{4})-(\d\d)-(\d\d)[T ]\s*)?(\d+):([0-5]\d)(?::([0-5]\d))?(\.\d+)?\s*([AP]M|Z)?$/i;

/**
 * Null if it was not recorded live.
 * @param {Replay} replay @param {number} rate @param {number} tick
 */
export function unixMsAt({clock}, rate, tick) {
    const note = clock.filter(each => each.tick <= tick).at(-1);
    return note ? note.unix_ms + ((tick - note.tick) * 1000) / rate : null;
}

/**
 * In the browser's zone, and as `readTime` takes it.
 * @param {number} unixMs
 */
export function formatTime(unixMs) {
    const local = new Date(unixMs - new Date(unixMs).getTimezoneOffset() * 60000);
    return local.toISOString().slice(0, 19).replace('T', ' ');
}

/**
 * The first tick that is shown with that time or a later one, or null. While the server was paused or away, that is
 * the tick at which it stood. Times need not rise, since a step runs its ticks faster than they are shown.
 * @param {Replay} replay @param {number} rate @param {number} unixMs
 */
function tickAt({clock, last_tick: last}, rate, unixMs) {
    const ticks = clock.map(
        note => note.tick + Math.ceil((Math.max(unixMs - note.unix_ms, 0) * rate) / 1000),
    );
    return ticks.find((tick, i) => tick < (clock[i + 1]?.tick ?? last + 1)) ?? null;
}

/**
 * Each moment in the recording at which the clock showed that.
 * @param {Replay} replay @param {number} rate @param {string[]} found by TIME
 */
function clockReadings(replay, rate, [, , year, month, day, hours, minutes, seconds, fraction, suffix = '']) {
    const [firstMs, lastMs] = [replay.clock[0]?.unix_ms, unixMsAt(replay, rate, replay.last_tick)];
    const half = ['AM', 'PM'].indexOf(suffix.toUpperCase());
    const hour = half < 0 ? Number(hours) : (Number(hours) % 12) + 12 * half;
    if (lastMs === null || hour > 23 || (fraction && !seconds)) {
        return [];
    }
    const dates = year
        ? [`${year}-${month}-${day}`]
        : Array.from({length: Math.ceil((lastMs - firstMs) / DAY_MS) + 3}, (_, i) =>
              new Date(firstMs + (i - 1) * DAY_MS).toISOString().slice(0, 10),
          );
    const time = `${String(hour).padStart(2, '0')}:${minutes}:${seconds ?? '00'}${fraction ?? ''}`;
    const precisionMs = seconds ? 1000 : 60000;
    return dates
        .map(date => Date.parse(`${date}T${time}${half < 0 ? suffix.toUpperCase() : ''}`))
        .filter(unixMs => unixMs + precisionMs > firstMs)
        .flatMap(unixMs => {
            const tick = tickAt(replay, rate, unixMs);
            return tick === null ? [] : [{spelling: formatTime(unixMs), tick}];
        });
}

/** @param {string} text */
export const isTime = text => TIME.test(text);

/**
 * Every tick that a time can mean, each with a spelling that means it alone. With "+" it is elapsed time.
 * @param {Replay} replay @param {number} rate @param {string} text
 */
export function readTime(replay, rate, text) {
    const found = TIME.exec(text) ?? [];
    const [, plus, year, , , first, second, third, fraction, suffix] = found;
    const seconds = [first, second, third].filter(Boolean).reduce((sum, part) => sum * 60 + Number(part), 0);
    const tick = replay.first_tick + Math.round((seconds + Number(fraction ?? 0)) * rate);
    const mayBeElapsed = !year && !suffix && tick <= replay.last_tick;
    return [
        ...(mayBeElapsed ? [{spelling: plus ? text : `+${text}`, tick}] : []),
        ...(plus ? [] : clockReadings(replay, rate, [...found])),
    ];
}
