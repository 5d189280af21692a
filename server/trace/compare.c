// Each round plays one tick, or else the changes between two ticks, on both sides.
#include "server/trace/compare.h"

typedef struct {
    trace_replay *replay;
    parting_side *side;
} follower;

// Plays up to `to`. With `one_tick`, stops straight after a tick.
static bool play(follower *one, uint64_t to, bool one_tick, failure *why) {
    command_list_clear(&one->side->told);
    for (;;) {
        trace_entry entry;
        replay_status status = replay_next(one->replay, to, &entry, why);
        one->side->ended = status == REPLAY_ENDED;
        if (status != REPLAY_PLAYED && status != REPLAY_DIVERGED) {
            return status != REPLAY_FAILED;
        }
        if (entry.type == ENTRY_CLOCK) {
            continue;
        }
        one->side->tick = world_tick(replay_world(one->replay));
        one->side->hash = entry.hash;
        one->side->reproduced = entry.hash == world_hash(replay_world(one->replay));
        if (entry.type == ENTRY_TICK) {
            command_list_clear(&one->side->told);
        }
        for (size_t i = 0; i < entry.count; i++) {
            command_list_add(&one->side->told, &entry.commands[i]);
        }
        if (one_tick && entry.type == ENTRY_TICK) {
            return true;
        }
    }
}

static bool same_command(const command *a, const command *b) {
    byte_writer both = {0};
    write_command(&both, a);
    size_t size = both.size;
    write_command(&both, b);
    bool same = both.size == 2 * size && memcmp(both.data, both.data + size, size) == 0;
    writer_free(&both);
    return same;
}

static bool told_the_same(follower pair[2], bool between_ticks) {
    size_t index = 0;
    while (index < pair[0].side->told.count && index < pair[1].side->told.count &&
           same_command(&pair[0].side->told.items[index], &pair[1].side->told.items[index])) {
        index++;
    }
    for (size_t i = 0; i < 2; i++) {
        pair[i].side->has_command = index < pair[i].side->told.count;
        pair[i].side->between_ticks = between_ticks;
        if (pair[i].side->has_command) {
            pair[i].side->cmd = pair[i].side->told.items[index];
        }
    }
    return !pair[0].side->has_command && !pair[1].side->has_command;
}

#define SETTING(key, member)                                                                                 \
    { key, offsetof(world_settings, member), sizeof((world_settings *)0)->member }

// Puts each of B's settings into A's in turn, so that they are compared as they are stored.
static const char *first_differing_setting(const world_settings *a, const world_settings *b) {
    static const struct {
        const char *key;
        size_t offset, size;
    } settings[] = {
        SETTING("seed", seed),
        SETTING("secret_seed", secret),
        SETTING("tick_rate", tick_rate),
        SETTING("gravity", gravity),
        SETTING("sleep", sleep),
        SETTING("origin", origin),
        SETTING("terrain", ground),
        SETTING("materials", materials),
        SETTING("player", player),
        SETTING("player.spread", player_spread),
        SETTING("window", window),
        SETTING("lag_compensation", lag_compensation),
        SETTING("game.module", game.module),
        SETTING("game.module", game.id),
        SETTING("game.settings", game.settings),
        SETTING("server.client_bytes_per_second", message_bytes_per_second),
    };
    world_settings wanted = *b;
    if (terrain_def_same_ground(&a->ground, &b->ground)) {
        wanted.ground.map = a->ground.map; // where its files are kept makes no difference
    }
    if (game_def_is_set(&a->game) && game_def_is_set(&b->game)) {
        memcpy(wanted.game.module, a->game.module, sizeof a->game.module);
        memcpy(wanted.game.build, a->game.build, sizeof a->game.build);
        wanted.game.module_hash = a->game.module_hash;
    }
    if (memcmp(a->secret.key, b->secret.key, sizeof a->secret.key) == 0 && a->secret.source &&
        b->secret.source) {
        wanted.secret = a->secret; // nor does who chose it
    }
    world_settings mixed = *a;
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        memcpy((char *)&mixed + settings[i].offset, (const char *)&wanted + settings[i].offset,
               settings[i].size);
        if (!world_settings_equal(a, &mixed)) {
            return settings[i].key;
        }
    }
    return world_settings_equal(a, &wanted) ? NULL : "other";
}

static parting_cause judge(follower pair[2], bool between_ticks) {
    if (pair[0].side->tick != pair[1].side->tick) {
        return PARTING_LENGTH;
    }
    if (!told_the_same(pair, between_ticks)) {
        return PARTING_COMMANDS;
    }
    return pair[0].side->hash == pair[1].side->hash ? PARTING_NONE : PARTING_RESULTS;
}

static bool play_both(follower pair[2], uint64_t to, bool one_tick, failure *why) {
    return play(&pair[0], to, one_tick, why) && play(&pair[1], to, one_tick, why);
}

static bool follow(follower pair[2], uint64_t to, parting *found, failure *why) {
    parting_side *a = pair[0].side;
    parting_side *b = pair[1].side;
    bool same_start = a->tick == b->tick && a->hash == b->hash;
    found->first_tick = found->command_tick = a->tick > b->tick ? a->tick : b->tick;
    if (!play_both(pair, found->first_tick, false, why)) {
        return false;
    }
    if (same_start) {
        found->cause = judge(pair, true);
    } else if (a->tick != b->tick || a->hash != b->hash) {
        found->cause = PARTING_STATE;
    }
    // A save is compared at its own tick alone.
    bool is_save = a->ended || b->ended;
    while (found->cause == PARTING_NONE && a->tick < to && !is_save && !(a->ended && b->ended)) {
        found->command_tick = a->tick;
        if (a->ended || b->ended) {
            found->cause = PARTING_LENGTH;
            return true;
        }
        if (!play_both(pair, to, true, why)) {
            return false;
        }
        found->cause = judge(pair, false);
        if (a->tick == found->command_tick) {
            return true; // `to` is in a gap
        }
        if (found->cause == PARTING_NONE) {
            found->command_tick = a->tick;
            if (!play_both(pair, a->tick, false, why)) {
                return false;
            }
            found->cause = judge(pair, true);
        }
    }
    return true;
}

bool compare_recordings(trace_replay *const replays[2], uint64_t to, parting *found, failure *why) {
    *found = (parting){0};
    follower pair[2];
    for (size_t i = 0; i < 2; i++) {
        const trace_header *header = trace_reader_header(replay_reader(replays[i]));
        pair[i] = (follower){replays[i], &found->sides[i]};
        found->sides[i] = (parting_side){header->tick, header->hash, .reproduced = true};
    }
    bool read = follow(pair, to, found, why);
    found->setting = first_differing_setting(world_get_settings(replay_world(replays[0])),
                                             world_get_settings(replay_world(replays[1])));
    found->modules_differ = trace_reader_settings(replay_reader(replays[0]))->game.module_hash !=
                            trace_reader_settings(replay_reader(replays[1]))->game.module_hash;
    if (found->setting && found->cause != PARTING_COMMANDS) {
        found->cause = PARTING_SETTINGS;
    }
    return read;
}

void parting_free(parting *found) {
    command_list_free(&found->sides[0].told);
    command_list_free(&found->sides[1].told);
}
