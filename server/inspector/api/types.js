// The admin API's answers, as far as the page reads them. 64-bit numbers are decimal strings.

/**
 * @typedef {{columns: boolean, radius: number[] | null, offsets: number[][] | null}} WindowShape
 * @typedef {{id: number, name: string, solid: boolean}} Material
 *
 * @typedef {object} World
 * @property {boolean} replay
 * @property {string | null} game
 * @property {string} seed
 * @property {number} tick_rate
 * @property {string[]} origin
 * @property {{type: string, smooth: boolean}} terrain
 * @property {Material[]} materials
 * @property {string[]} kinds
 * @property {WindowShape} window
 *
 * @typedef {{type: 'box', half_extents: number[]} | {type: 'sphere', radius: number}
 *     | {type: 'capsule', radius: number, half_height: number}} Shape
 * @typedef {{entity: number, centre: number[], radius: number, steering: number, rotation: number}} Wheel
 *
 * @typedef {object} View
 * @property {number} tick
 * @property {string} hash
 * @property {boolean} paused
 * @property {string} edits
 * @property {{chunk: string[], local: number[]}} centre
 * @property {boolean} more
 * @property {string[]} kinds
 * @property {Shape[]} shapes
 * @property {string[][]} chunks
 * @property {{id: string[], kind: number[], shape: number[], chunk: number[], local: number[],
 *     rotation: number[], flags: number[]}} entities
 * @property {Wheel[]} wheels
 *
 * @typedef {{id: string, name: string, kind: string, position: string[], chunk: string[], slab: string[],
 *     local: number[], rotation: number[], velocity: number[], angular_velocity: number[], asleep: boolean,
 *     motion: string, sensor: boolean, shape: Shape, character?: object, vehicle?: object,
 *     fields?: Record<string, unknown>}} Entity
 *
 * @typedef {{id: string, entity: string | null, viewpoint: string | null, window_centre: string[] | null}} Session
 * @typedef {{id: string, entity: string | null, round_trip_ms: number, loss: number,
 *     sent_bytes_per_second: number}} Client
 * @typedef {{mean: number, p99: number, max: number}} Timing
 *
 * @typedef {object} Status
 * @property {number} entities
 * @property {number} awake_entities
 * @property {number} clients
 * @property {string | null} fault
 * @property {{healthy: boolean, problem: string | null}} journal
 *
 * @typedef {object} Timings
 * @property {number} uptime_seconds
 * @property {number} late_ticks
 * @property {number} lost_ticks
 * @property {Timing} tick_ms
 * @property {Record<string, Timing>} phase_ms
 * @property {Record<string, Timing>} step_phase_ms
 * @property {{bytes_sent: number, bytes_received: number}} network
 *
 * @typedef {{count: number, heights: (number | null)[], materials: number[]}} Heights
 * @typedef {{chunk: string[], digest: string}} EditedChunk
 * @typedef {{edits: string, chunks: EditedChunk[] | null, materials: number[], edited: number[]}} Voxels
 * @typedef {{edits: string, items: EditedChunk[]}} Edits
 * @typedef {{level: number, items: {cell: string[], entities: number, fullest: string[]}[]}} ChunkMap
 * @typedef {{hit: boolean, position: string[], started_inside: boolean}} RayHit
 *
 * @typedef {object} Replay
 * @property {number} tick
 * @property {boolean} paused
 * @property {number} speed
 * @property {number} first_tick
 * @property {number} last_tick
 * @property {number[]} keyframes
 * @property {{tick: number, unix_ms: number}[]} clock
 * @property {{state: string, tick: number}} check
 * @property {{type: string, tick: number, resumes_at: number | null, message: string}[]} problems
 */

export {};
