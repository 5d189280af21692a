// Drives a journal as a host would.
#include "tests/support/journal_rig.h"

#include "server/trace/replay.h"
#include "tests/support/test.h"

#include <stdio.h>

world_settings rig_settings(void) {
    world_settings settings = world_settings_default();
    settings.ground = terrain_def_default(TERRAIN_FLAT);
    settings.player.state.position.local[1] = 2;
    return settings;
}

entity_def rig_entity(const char *name, uint32_t place) {
    entity_def def = entity_def_default();
    (void)snprintf(def.name, sizeof def.name, "%s", name);
    def.state.position = (far_position){{place / 16, 0, 0}, {(float)(place % 16) * 2, 3, 1}};
    return def;
}

journal_rig *rig_create(uint64_t seed) {
    journal_rig *rig = memory_alloc(sizeof *rig);
    *rig = (journal_rig){
        .fake = fake_disk_create(seed),
        .settings = rig_settings(),
        .recording = journal_settings_default(),
        .now = {1000000000, RIG_START_UNIX_MS},
    };
    return rig;
}

static void drop_world(journal_rig *rig) {
    if (rig->journal) {
        journal_abandon(rig->journal);
    }
    if (rig->sim) {
        world_destroy(rig->sim);
    }
    rig->journal = NULL;
    rig->sim = NULL;
}

void rig_destroy(journal_rig *rig) {
    drop_world(rig);
    fake_disk_destroy(rig->fake);
    world_settings_free(&rig->settings);
    ARRAY_FREE(rig->requests);
    memory_free(rig);
}

bool rig_start(journal_rig *rig) {
    drop_world(rig);
    failure why;
    if (!recover_world(&rig->fake->store, &rig->settings, NULL, &(game_recovery){0}, &rig->sim, &rig->report,
                       &why)) {
        fail_msg("%s", why.message);
    }
    if (!rig->sim) {
        rig->report.lineage = rng_next(&rig->fake->random);
        rig->sim = world_create(&rig->settings, NULL);
        command ball = RIG_SPAWN("ball", 1000);
        world_apply(rig->sim, &ball, 1);
    }
    rig->fake->unix_ms = rig->now.unix_ms;
    rig->journal = journal_start(&rig->fake->store, rig->sim, &rig->report, &rig->recording, rig->threads,
                                 rig->now, &why);
    return rig->journal != NULL;
}

void rig_crash(journal_rig *rig, crash_kind kind) {
    drop_world(rig);
    fake_disk_crash(rig->fake, kind);
}

bool rig_finish(journal_rig *rig) {
    journal_writer *journal = rig->journal;
    rig->journal = NULL;
    return journal_finish(journal, rig->sim, rig->now, NULL);
}

void rig_poll(journal_rig *rig) {
    journal_event event;
    while (rig->fake->condition != DISK_DEAD && journal_poll(rig->journal, rig->sim, rig->now, &event)) {
        rig_request *request = &rig->requests.items[event.ticket];
        assert_int_equal(request->answer, ANSWER_NONE);
        if (event.type == JOURNAL_APPLIED) {
            assert_false(request->applied);
            request->applied = true;
            request->spawned = request->is_spawn ? event.commands[0].entity : 0;
        } else if (event.type == JOURNAL_SAFE) {
            assert_true(request->applied == (request->is_spawn || request->removed));
            request->answer = ANSWER_SAFE;
        } else {
            request->answer = strstr(event.why.message, "a crash now") ? ANSWER_IN_DOUBT : ANSWER_REFUSED;
            request->why = event.why;
            assert_false(request->applied && request->answer == ANSWER_REFUSED);
        }
    }
}

void rig_tick(journal_rig *rig, command *commands, size_t count) {
    rig_poll(rig);
    rig->now.monotonic_ns += 1000000000 / rig->settings.tick_rate;
    rig->now.unix_ms = RIG_START_UNIX_MS + (int64_t)(rig->now.monotonic_ns / 1000000) - 1000;
    rig->fake->unix_ms = rig->now.unix_ms;
    journal_begin_tick(rig->journal, rig->sim, rig->now, commands, count);
    world_step(rig->sim, commands, count);
    journal_end_tick(rig->journal, rig->sim, 1000000);
}

void rig_work(journal_rig *rig) {
    journal_work_keyframe(rig->journal);
    rig->records_due_ns = journal_work_records(rig->journal, rig->now.monotonic_ns, false);
    rig_poll(rig);
}

void rig_play(journal_rig *rig, uint32_t ticks) {
    for (uint32_t i = 0; i < ticks; i++) {
        rig_tick(rig, NULL, 0);
        rig_work(rig);
    }
}

journal_health rig_health(journal_rig *rig) {
    return journal_get_health(rig->journal, rig->now.monotonic_ns);
}

static size_t note_request(journal_rig *rig, rig_request request, bool taken) {
    request.answer = taken ? ANSWER_NONE : ANSWER_REFUSED;
    ARRAY_PUSH(rig->requests, request);
    return rig->requests.count - 1;
}

static size_t propose(journal_rig *rig, command cmd, rig_request request) {
    size_t culprit = 0;
    bool taken = journal_propose(rig->journal, rig->sim, rig->now, &cmd, 1, rig->requests.count, &culprit,
                                 &request.why);
    return note_request(rig, request, taken);
}

static void name_for(size_t ticket, char name[ENTITY_NAME_BYTES]) {
    (void)snprintf(name, ENTITY_NAME_BYTES, "spawn %zu", ticket);
}

size_t rig_spawn(journal_rig *rig) {
    char name[ENTITY_NAME_BYTES];
    name_for(rig->requests.count, name);
    return propose(rig, RIG_SPAWN(name, (uint32_t)rig->requests.count), (rig_request){.is_spawn = true});
}

size_t rig_remove(journal_rig *rig, far_id entity) {
    return propose(rig, (command){.type = COMMAND_REMOVE, .entity = entity},
                   (rig_request){.removed = entity});
}

size_t rig_save(journal_rig *rig) {
    return note_request(rig, (rig_request){0}, journal_save(rig->journal, rig->requests.count, NULL));
}

size_t rig_sync(journal_rig *rig) {
    return note_request(rig, (rig_request){0}, journal_sync(rig->journal, rig->requests.count, NULL));
}

static bool may_be_removed(const journal_rig *rig, far_id entity) {
    for (size_t i = 0; i < rig->requests.count; i++) {
        if (rig->requests.items[i].removed == entity && rig->requests.items[i].answer != ANSWER_REFUSED) {
            return true;
        }
    }
    return false;
}

void rig_check_ledger(const journal_rig *rig) {
    u64_array ids = {0};
    world_list_entities(rig->sim, 0, ENTITIES_MAX, &ids);
    for (size_t ticket = 0; ticket < rig->requests.count; ticket++) {
        const rig_request *request = &rig->requests.items[ticket];
        char name[ENTITY_NAME_BYTES];
        name_for(ticket, name);
        far_id found = 0;
        for (size_t i = 0; i < ids.count; i++) {
            if (strcmp(world_entity_name(rig->sim, ids.items[i]), name) == 0) {
                assert_int_equal(found, 0);
                found = ids.items[i];
            }
        }
        if (request->answer == ANSWER_REFUSED) {
            assert_int_equal(found, 0);
        } else if (request->answer == ANSWER_SAFE && request->removed) {
            assert_null(world_entity_name(rig->sim, request->removed));
        } else if (request->answer == ANSWER_SAFE && (found || !may_be_removed(rig, request->spawned))) {
            assert_int_equal(found, request->spawned);
        }
    }
    ARRAY_FREE(ids);
}

uint64_t rig_check_replay(const journal_rig *rig) {
    failure why;
    trace_replay *replay = replay_open((trace_source){&rig->fake->store, NULL}, &(replay_options){0}, &why);
    if (!replay || replay_until(replay, UINT64_MAX, &why) != REPLAY_ENDED) {
        fail_msg("%s", why.message);
    }
    uint64_t hash = world_hash(replay_world(replay));
    replay_close(replay);
    return hash;
}
