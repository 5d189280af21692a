// What the parts of the page share.

/**
 * @typedef {object} Page
 * @property {import('../api/client.js').Api} api
 * @property {import('../api/types.js').World} world
 * @property {import('../scene/palette.js').Palette} palette
 * @property {import('./store.js').Store} store
 * @property {import('./stage.js').Stage} stage
 * @property {import('./transport.js').Transport} transport
 * @property {import('./edits.js').Edits} edits
 * @property {() => Promise<void>} refresh asks at once for a new view and all that depends on it, and waits for it
 */

export {};
