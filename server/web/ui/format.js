// Numbers and values as people read them.

/** @import {Row} from './dom.js' */

const MAX_VALUE_LENGTH = 2000;

/** @param {number} count */
export const formatCount = count => count.toLocaleString('en');

/** Ids that are too long for a tag differ at their ends. @param {string} id */
export const shortId = id => (id.length > 6 ? `…${id.slice(-4)}` : id);

/**
 * To three digits.
 * @param {number} value
 */
const short = value => String(Number(value.toPrecision(3)));

/** @param {number} ms */
export const formatMs = ms => (ms >= 1 || ms === 0 ? `${short(ms)} ms` : `${short(Math.round(ms * 10000) / 10)} µs`);

/** @param {number} share */
export const formatPercent = share => `${short(Math.round(share * 1000) / 10)}%`;

/** @param {number} bytes a second */
export function formatRate(bytes) {
    return bytes >= 1e6 ? `${short(bytes / 1e6)} MB/s` : bytes >= 1e3 ? `${short(bytes / 1e3)} kB/s` : `${Math.round(bytes)} B/s`;
}

/** @param {number} metres */
export function formatLength(metres) {
    if (metres >= 1e9) {
        return `${metres.toExponential(1).replace('+', '')} m`;
    }
    const [size, unit] = metres >= 1e3 ? [1e3, 'km'] : metres >= 1 ? [1, 'm'] : metres >= 1e-3 ? [1e-3, 'mm'] : [1e-6, 'µm'];
    return `${formatCount(Number(short(metres / size)))} ${unit}`;
}

/** @param {number} seconds */
export function formatDuration(seconds) {
    const tenths = Math.floor(seconds * 10);
    const hours = Math.floor(tenths / 36000);
    const minutes = String(Math.floor(tenths / 600) % 60);
    return `${hours ? `${hours}:${minutes.padStart(2, '0')}` : minutes}:${((tenths % 600) / 10).toFixed(1).padStart(4, '0')}`;
}

/** @param {unknown} value @returns {string} */
export function formatValue(value) {
    if (typeof value === 'number') {
        return String(Number.isInteger(value) ? value : Number(value.toFixed(3)) || (Math.abs(value) > 5e-5 ? short(value) : 0));
    }
    const text = typeof value === 'string' ? value :
        Array.isArray(value) ? value.map(item => (Array.isArray(item) ? `(${formatValue(item)})` : formatValue(item))).join(', ') :
        value === null ? '–' : JSON.stringify(value);
    return text.length > MAX_VALUE_LENGTH ? `${text.slice(0, MAX_VALUE_LENGTH)}…` : text;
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
        return nested ? rowsOf(value, `${key}.`) : [{key, cells: [key, formatValue(value)]}];
    });
}
