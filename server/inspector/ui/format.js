// Numbers and values as people read them.

/** @import {Row} from './dom.js' */

const MAX_VALUE_LENGTH = 2000;
const MIN_FOLDED_RUN = 5;

/** @param {number} count */
export const formatCount = count => count.toLocaleString('en');

/**
 * To three digits.
 * @param {number} value
 */
const short = value => String(Number(value.toPrecision(3)));

/** @param {number} ms */
export const formatMs = ms =>
    ms >= 1 || ms === 0 ? `${short(ms)} ms` : `${short(Math.round(ms * 10000) / 10)} µs`;

/** @param {number} share */
export const formatPercent = share => `${short(Math.round(share * 1000) / 10)}%`;

/**
 * In the largest unit that fits.
 * @param {number} value @param {Record<string, number>} units largest first
 */
function inUnits(value, units) {
    const all = Object.entries(units);
    const [name, size] = all.find(([, each]) => value >= each) ?? all[all.length - 1];
    return `${formatCount(Number(short(value / size)))} ${name}`;
}

/** @param {number} bytes a second */
export const formatRate = bytes => inUnits(Math.round(bytes), {'MB/s': 1e6, 'kB/s': 1e3, 'B/s': 1});

/** @param {number} metres */
export function formatLength(metres) {
    if (metres >= 1e9) {
        return `${metres.toExponential(1).replace('+', '')} m`;
    }
    return inUnits(metres, {km: 1e3, m: 1, mm: 1e-3, µm: 1e-6});
}

/** @param {number} seconds */
export function formatDuration(seconds) {
    const tenths = Math.floor(seconds * 10);
    const hours = Math.floor(tenths / 36000);
    const minutes = String(Math.floor(tenths / 600) % 60);
    const rest = ((tenths % 600) / 10).toFixed(1).padStart(4, '0');
    return hours ? `${hours}:${minutes.padStart(2, '0')}:${rest}` : `${minutes}:${rest}`;
}

/** @param {string} text */
export const abridge = text =>
    text.length > MAX_VALUE_LENGTH ? `${text.slice(0, MAX_VALUE_LENGTH)}…` : text;

/** @param {unknown} value @returns {string} */
function formatValue(value) {
    if (!Array.isArray(value)) {
        return String(value ?? '–');
    }
    const items = value.map(item => (Array.isArray(item) ? `(${formatValue(item)})` : formatValue(item)));
    // A game's arrays have a fixed length, so most end in a run of unused items.
    const last = items[items.length - 1];
    const used = items.map(item => item !== last).lastIndexOf(true) + 1;
    const run = items.length - used;
    return (run < MIN_FOLDED_RUN ? items : [...items.slice(0, used), `${last} × ${run}`]).join(', ');
}

/**
 * A row for each value in an object, with dotted names for what is nested.
 * @param {object} object @param {string} [prefix] @returns {Row[]}
 */
export function rowsOf(object, prefix = '') {
    return Object.entries(object).flatMap(([name, value]) => {
        const key = prefix + name;
        const first = Array.isArray(value) ? value[0] : value;
        const nested = typeof first === 'object' && first !== null && !Array.isArray(first);
        return nested ? rowsOf(value, `${key}.`) : [{key, cells: [key, abridge(formatValue(value))]}];
    });
}
