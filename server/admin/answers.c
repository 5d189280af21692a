// The keys of each answer. A test compares them with what every route really writes.
#include "server/admin/answers.h"

#include "server/admin/admin.h"
#include "server/config/entity_json.h"
#include "server/config/game_json.h"
#include "server/host/counters.h"

#define OBJECT(name, ...)                                                                                    \
    { SCHEMA_OBJECT, (name), KEYS(((const json_field[]){__VA_ARGS__})) }
#define PAGE(name, item)                                                                                     \
    OBJECT(name, KEY("items", LIST_OF(item), "This page."),                                                  \
           KEY("next", OR_NULL(&text_schema), "The cursor of the next page; null on the last."))

// clang-format off
static const json_schema problem_schema = OBJECT("Problem",
    KEY("code", &text_schema, "What kind of refusal it is, such as invalid or not_found."),
    KEY("message", &text_schema, "The cause, for people."),
    KEY("field", OR_NULL(&text_schema), "The key or parameter at fault."));
const json_schema error_schema = OBJECT("Refusal", KEY("error", &problem_schema, "Why."));

const json_schema health_schema = OBJECT("Health", KEY("healthy", &bool_schema, "Always true."));
const json_schema role_schema = OBJECT("Role",
    KEY("role", SCHEMA(SCHEMA_TEXT, .choices = admin_role_names), "Which of the tokens was sent."));

#define TICK KEY("tick", &count_schema, "How many ticks have run.")
#define PROGRESS TICK,                                                                                       \
    KEY("hash", &hash_schema, "Of the whole state."),                                                        \
    KEY("paused", &bool_schema, "Whether ticks have been stopped.")

const json_schema progress_schema = OBJECT("Progress", PROGRESS);

static const json_schema timing_schema = OBJECT("Timing",
    KEY("mean", &number_schema, "Milliseconds, over the last 256 ticks."),
    KEY("p99", &number_schema, "The 99th percentile of the same."),
    KEY("max", &number_schema, "The longest."));
#define COUNTER_KEY(key, unit, help, ...) KEY(#key, UNIT_##unit == UNIT_SECONDS ? &number_schema : &count_schema, help),
static const json_schema network_schema = OBJECT("Network",
    NETWORK_COUNTERS(COUNTER_KEY)
    KEY("drops", SCHEMA(SCHEMA_MAP, .item = &count_schema), "Datagrams and inputs, by each reason that has come up."));
static const json_schema journal_schema = OBJECT("Journal",
    KEY("healthy", &bool_schema, "Whether it is recording, and the last checkpoint succeeded."),
    KEY("problem", OR_NULL(&text_schema), "Why not."),
    JOURNAL_COUNTERS(COUNTER_KEY));
static const json_field status_keys[] = {PROGRESS,
    KEY("replay", &bool_schema, "Whether this is a recording. What measures a running server is then 0 or empty."),
    KEY("stopping", &bool_schema, "Whether a shutdown has begun."),
    KEY("fault", OR_NULL(&text_schema), "Why the server came up paused, until a tick has run."),
    WORLD_COUNTERS(COUNTER_KEY)
    KEY("version", &text_schema, "The release of Farfield."),
    KEY("simulation_revision", &count_schema, "Rises whenever results change."),
    KEY("kernels", &text_schema, "Which vector code is in use."),
    KEY("threads", &count_schema, "That share a tick's work."),
    KEY("tick_ms", &timing_schema, "Whole ticks."),
    KEY("phase_ms", SCHEMA(SCHEMA_MAP, .item = &timing_schema), "Each phase of the tick."),
    KEY("step_phase_ms", SCHEMA(SCHEMA_MAP, .item = &timing_schema), "Each phase of the simulation's step."),
    TICK_COUNTERS(COUNTER_KEY)
    KEY("network", &network_schema, "The game port's traffic."),
    KEY("journal", &journal_schema, "The recording.")};
const json_schema status_schema = {SCHEMA_OBJECT, "Status", KEYS(status_keys)};

const json_schema entity_page_schema = PAGE("EntityPage", &entity_schema);
static const json_schema entity_list_schema = OBJECT("EntityList",
    KEY("items", LIST_OF(&entity_schema), "In the order of the request."));
const json_schema spawned_schema = {SCHEMA_EITHER, OPTIONS(&entity_schema, &entity_list_schema),
    .help = "A list for an array or a grid, and otherwise the one entity."};
const json_schema removal_schema = OBJECT("Removal",
    KEY("id", &id_schema, "Of the entity."),
    KEY("removed", &bool_schema, "Always true."));
const json_schema removal_count_schema = OBJECT("RemovalCount",
    KEY("removed", &count_schema, "How many of them were still there."));
const json_schema filled_schema = OBJECT("FilledBox",
    KEY("min", &indices_schema, "The lowest voxel."),
    KEY("max", &indices_schema, "The highest."),
    KEY("material", &count_schema, "Its id."),
    KEY("game", &count_schema, "16 bits for the game."));

#define CHUNK                                                                                                \
    KEY("chunk", &indices_schema, "Its indices."),                                                           \
    KEY("slab", &indices_schema, "The cube of 2,048 m that holds it."),                                      \
    KEY("entities", &count_schema, "How many are in it.")

static const json_schema occupied_schema = OBJECT("Chunk", CHUNK);
const json_schema chunk_page_schema = PAGE("ChunkPage", &occupied_schema);
const json_schema chunk_members_schema = OBJECT("ChunkMembers", CHUNK,
    KEY("members", SCHEMA(SCHEMA_MAP, .item = LIST_OF(&id_schema)), "Their ids, by kind."),
    OPTIONAL_KEY("fields", &fields_schema, "The game's fields, when chunks have any."));
const json_schema hit_schema = OBJECT("Hit",
    KEY("hit", &bool_schema, "When false, the rest is null."),
    KEY("distance", OR_NULL(&number_schema), "In metres."),
    KEY("position", OR_NULL(&exact_position_schema), "Where it struck."),
    KEY("normal", OR_NULL(&vec3_schema), "Of the surface."),
    KEY("entity", OR_NULL(&id_schema), "Null for terrain."),
    KEY("material", OR_NULL(&count_schema), "Of terrain; null for an entity."),
    KEY("started_inside", OR_NULL(&bool_schema), "Whether the ray began inside what it hit."));

static const json_schema client_schema = OBJECT("Connection",
    KEY("id", &id_schema, "From its connect token."),
    KEY("entity", OR_NULL(&id_schema), "The one that it controls."),
    KEY("address", &text_schema, "As host:port."),
    KEY("connected_seconds", &number_schema, "Since it connected."),
    KEY("round_trip_ms", &number_schema, "Smoothed."),
    KEY("loss", &number_schema, "The share of packets sent to it that were lost, from 0 to 1."),
    KEY("sent_bytes_per_second", &number_schema, "To it."),
    KEY("received_bytes_per_second", &number_schema, "From it."));
const json_schema client_page_schema = PAGE("ConnectionPage", &client_schema);
const json_schema kick_schema = OBJECT("Kick",
    KEY("id", &id_schema, "Of the client."),
    KEY("kicked", &bool_schema, "Always true."));
const json_schema token_schema = OBJECT("ConnectToken",
    KEY("client_id", &id_schema, "Whom it is for."),
    KEY("expires", &count_schema, "Seconds for which it can start a session."),
    KEY("token", &text_schema, "2,048 bytes in base64."));

#define GAME_ANSWER TICK, KEY("answer", &any_schema, "Whatever the game said, or null.")

const json_schema game_answer_schema = OBJECT("GameAnswer", GAME_ANSWER);
const json_schema game_refusal_schema = OBJECT("GameRefusal", GAME_ANSWER, KEY("error", &problem_schema, "Why."));
const json_schema game_state_schema = OBJECT("GameState",
    KEY("id", &text_schema, "The game's name for itself."),
    KEY("build", &text_schema, "And for this build."),
    KEY("module", &text_schema, "The module's file."),
    KEY("module_hash", &hash_schema, "Of that file."),
    KEY("settings", SCHEMA(SCHEMA_MAP), "From the world file."),
    TICK,
    KEY("fields", &fields_schema, "The world's own fields."));
static const json_schema field_schema = OBJECT("GameField",
    KEY("scope", SCHEMA(SCHEMA_TEXT, CHOICES("world", "entity", "chunk", "player")), "What has it."),
    OPTIONAL_KEY("kind", &text_schema, "Of the entities that have it."),
    KEY("name", &text_schema, "Its key under fields."),
    KEY("type", &text_schema, "Such as uint8, float, text or position."),
    KEY("count", &count_schema, "Of elements, or of bytes."),
    KEY("sent_to", SCHEMA(SCHEMA_TEXT, CHOICES("no_one", "owner", "everyone")), "Which clients see it."),
    KEY("retired", &bool_schema, "Whether it was left by an earlier module."));
const json_schema field_page_schema = PAGE("GameFieldPage", &field_schema);
const json_schema player_schema = OBJECT("Player",
    KEY("id", &id_schema, "The client's id."),
    KEY("present", &bool_schema, "Whether it has a session now."),
    KEY("entity", OR_NULL(&id_schema), "The one that it controls."),
    KEY("fields", &fields_schema, "The game's fields."));
const json_schema player_page_schema = PAGE("PlayerPage", &player_schema);

static const json_schema report_schema = OBJECT("GameEvent",
    KEY("id", &id_schema, "Counts up from 1, and jumps ahead after a restore, a branch or a repair."),
    TICK,
    KEY("name", &text_schema, "The game's name for it."),
    KEY("data", &any_schema, "Whatever the game said."));
static const json_schema gap_schema = OBJECT("EventGap",
    KEY("first", &id_schema, "The first event that is no longer kept."),
    KEY("last", &id_schema, "The last."));
static const json_schema unknown_id_schema = OBJECT("UnknownEventId",
    KEY("unknown_id", &id_schema, "The id that the reader came with."),
    KEY("reason", SCHEMA(SCHEMA_TEXT, CHOICES("future", "abandoned")), "It is past the newest, or from a history that this world has left."),
    KEY("after", &id_schema, "The stream goes on after this id."),
    KEY("message", &text_schema, "The same in words."));
const json_schema event_schema = {SCHEMA_EITHER, OPTIONS(&report_schema, &gap_schema, &unknown_id_schema),
    .help = "The data of an event named game, gap or unknown_id."};
// clang-format on
