// Finds and makes elements. Strings only ever become text nodes, so names from users stay text.

/** @template {Element} T @param {string} id @param {new () => T} type @returns {T} */
export function find(id, type) {
    const found = document.getElementById(id);
    if (!(found instanceof type)) {
        throw new Error(`index.html has no ${type.name} with the id ${id}`);
    }
    return found;
}

/** @param {string} id */
export const element = id => find(id, HTMLElement);

/** @param {string} id @param {() => unknown} onClick */
export function button(id, onClick) {
    const found = find(id, HTMLButtonElement);
    found.addEventListener('click', onClick);
    return found;
}

/**
 * For a button whose second press would undo or repeat the first, so that a double click counts once.
 * @param {string} id @param {() => unknown} onClick
 */
export function singleButton(id, onClick) {
    const found = find(id, HTMLButtonElement);
    found.addEventListener('click', event => event.detail > 1 || onClick());
    return found;
}

/** @param {string} tag @param {string} className @param {...(Node | string)} children */
export function make(tag, className, ...children) {
    const made = document.createElement(tag);
    if (className) {
        made.className = className;
    }
    made.append(...children);
    return made;
}

/** @param {string} colour */
export function swatch(colour) {
    const made = make('i', 'swatch');
    made.style.background = colour;
    return made;
}

/**
 * Leaves equal text alone, so that a selection in it survives.
 * @param {Element} target @param {string} text
 */
export function setText(target, text) {
    if (target.textContent !== text) {
        target.textContent = text;
    }
}

/** @typedef {{key: string, cells: string[], colour?: string, title?: string}} Row */

/**
 * Updates rows of a table in place, so that focus, selection and a click in progress survive.
 * With `onChoose`, each row's heading is a button.
 * @param {HTMLElement} body @param {Row[]} rows @param {(key: string) => void} [onChoose]
 */
export function fillRows(body, rows, onChoose) {
    const existing = new Map([...body.querySelectorAll('tr')].map(row => [row.dataset.key, row]));
    rows.forEach(({key, cells, colour, title}, index) => {
        const row = existing.get(key) ?? makeRow({key, cells, colour, title}, onChoose);
        row.querySelectorAll('bdi').forEach((cell, column) => setText(cell, cells[column]));
        if (body.children[index] !== row) {
            body.insertBefore(row, body.children[index] ?? null);
        }
    });
    [...body.children].slice(rows.length).forEach(row => row.remove());
}

/** @param {Row} row @param {(key: string) => void} [onChoose] */
function makeRow({key, cells, colour, title}, onChoose) {
    const heading = make(
        onChoose ? 'button' : 'span',
        '',
        ...(colour ? [swatch(colour)] : []),
        make('bdi', ''),
    );
    const row = make(
        'tr',
        '',
        make('th', '', heading),
        ...cells.slice(1).map(() => make('td', '', make('bdi', ''))),
    );
    row.dataset.key = key;
    if (title) {
        row.title = title;
    }
    if (onChoose) {
        row.addEventListener('click', () => onChoose(key));
    }
    return row;
}

/**
 * Sizes a canvas to its box, and gives a cleared context in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 */
export function freshContext(canvas) {
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    // This keeps it off the GPU, where it would wait behind the 3D view.
    const context = width > 0 ? canvas.getContext('2d', {willReadFrequently: true}) : null;
    context?.scale(devicePixelRatio, devicePixelRatio);
    return context && {context, width, height};
}
