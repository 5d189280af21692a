// Splits a position as people type or paste it, and refuses one that could be read in two ways.

/**
 * Null unless it is several numbers.
 * @param {string} text
 */
export function splitCoordinates(text) {
    const bare = text
        .replace(/[[\]()"]/g, ' ')
        .replaceAll('\u2212', '-')
        .replace(/^[\s,;]+|[\s,;]+$/g, '');
    const parts = bare.split(/[\s,;]+/);
    if (parts.length < 2 || !parts.every(part => /^[-+]?[\d.]/.test(part))) {
        return null;
    }
    const separators = (bare.match(/[\s,;]+/g) ?? []).map(each => each.replace(/\s+/g, ' '));
    const areAlike = new Set(separators).size === 1;
    separators.forEach((separator, i) => {
        const [before, after] = parts.slice(i);
        const mayGroupDigits =
            /^[, ]$/.test(separator) && /^[-+]?\d{1,3}$/.test(before) && /^\d{3}(\.\d*)?$/.test(after);
        const mayBeDecimal = separator === ',' && /^[-+]?\d+,\d+$/.test(`${before},${after}`);
        const reading =
            mayGroupDigits && (!areAlike || after.startsWith('0'))
                ? `${before}${after}`
                : mayBeDecimal && separators.some(other => !other.includes(',')) && `${before}.${after}`;
        if (reading) {
            throw new RangeError(
                `"${before}${separator}${after}" is ambiguous; ` +
                    `write ${reading} for one number, or ${before}, ${Number(after)} for two`,
            );
        }
    });
    return parts;
}
