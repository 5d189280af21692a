// Plays, saves and resumes the golden scenes.
#include "tests/golden/golden.h"

#include "common/base/ensure.h"
#include "server/sim/save/save.h"
#include "server/sim/self_test.h"
#include "tests/golden/scenes.h"

#include <inttypes.h>
#include <stdio.h>

static const golden_scene *const scenes[] = {
    &pile_scene,      &rest_scene,    &void_scene,    &flat_scene, &hills_scene, &caves_scene,
    &heightmap_scene, &walkers_scene, &drivers_scene, &game_scene, &yard_scene,
};

static void play_half(const golden_scene *script, world *sim, byte_writer *report) {
    stage set = {.sim = sim};
    for (int part = 0; part < GOLDEN_PARTS / 2; part++) {
        set.trail = 0;
        for (uint32_t i = 0; i < script->ticks / GOLDEN_PARTS; i++) {
            set.tick = world_tick(sim);
            set.chance = (rng){mix_in(world_get_settings(sim)->seed, set.tick)};
            command_list_clear(&set.commands);
            script->direct(&set);
            world_assign_ids(sim, set.commands.items, set.commands.count);
            if (set.tick % 7 == 6) {
                world_apply(sim, set.commands.items, set.commands.count);
                stage_note_step(&set);
                command_list_clear(&set.commands);
            }
            world_step(sim, set.commands.items, set.commands.count);
            stage_note_step(&set);
        }
        char line[96];
        int size = snprintf(line, sizeof line, "%-10s %3" PRIu64 " %016" PRIx64 " %016" PRIx64 "\n",
                            script->name, world_tick(sim), world_hash(sim), set.trail);
        write_bytes(report, line, (size_t)size);
    }
    command_list_free(&set.commands);
}

static world_settings settings_of(const golden_scene *script) {
    world_settings settings = world_settings_default();
    script->configure(&settings);
    ENSURE(world_settings_check(&settings, NULL));
    return settings;
}

static bool write_section(void *saves, const save_section *section) {
    write_u32(saves, section->tag);
    write_u32(saves, section->version);
    FOR_AXES (axis) {
        write_signed_varint(saves, section->slab[axis]);
    }
    write_varint(saves, section->size);
    write_bytes(saves, section->data, section->size);
    return true;
}

// A trace's settings and sections without its records around them, which would need zstd.
static void save(const world *sim, byte_writer *saves) {
    write_world_settings(saves, world_get_settings(sim));
    world_capture *capture = world_capture_create();
    world_capture_take(capture, sim);
    (void)world_capture_write(capture, write_section, saves);
    world_capture_destroy(capture);
    write_u32(saves, 0);
}

void golden_play(const world_options *options, byte_writer *report, byte_writer *saves,
                 byte_writer *second_report) {
    char lead[64];
    int size = snprintf(lead, sizeof lead, "revision %d\nself-test %016" PRIx64 "\n", SIMULATION_REVISION,
                        self_test_digest(options->simd));
    write_bytes(report, lead, (size_t)size);
    for (size_t i = 0; i < COUNT_OF(scenes); i++) {
        world_settings settings = settings_of(scenes[i]);
        world *sim = world_create(&settings, options);
        play_half(scenes[i], sim, report);
        save(sim, saves);
        if (second_report) {
            play_half(scenes[i], sim, second_report);
        }
        world_destroy(sim);
        world_settings_free(&settings);
    }
}

// `settings` are the scene's own, which have its heightmap and its game attached.
static world *restore(const world_settings *settings, const world_options *options, byte_reader *saves,
                      failure *why) {
    world_settings stored;
    if (!read_world_settings(saves, &stored, why)) {
        return NULL;
    }
    bool going = world_settings_equal(&stored, settings) ||
                 refuse(why, FAILURE_CONFLICT, NULL, "the save has other settings than its scene");
    world_settings_free(&stored);
    world_restore *restoring = world_restore_begin(settings, options, SIMULATION_REVISION);
    for (save_section section; going && (section.tag = read_u32(saves));) {
        section.version = read_u32(saves);
        FOR_AXES (axis) {
            section.slab[axis] = read_signed_varint(saves);
        }
        section.size = (size_t)read_varint_up_to(saves, reader_left(saves));
        section.data = reader_take(saves, section.size);
        going = world_restore_section(restoring, &section, why);
    }
    if (!going) {
        world_restore_abandon(restoring);
        return NULL;
    }
    return world_restore_finish(restoring, why);
}

bool golden_resume(const world_options *options, byte_reader *saves, byte_writer *report, failure *why) {
    for (size_t i = 0; i < COUNT_OF(scenes); i++) {
        world_settings settings = settings_of(scenes[i]);
        world *sim = restore(&settings, options, saves, why);
        world_settings_free(&settings);
        if (!sim) {
            return false;
        }
        play_half(scenes[i], sim, report);
        world_destroy(sim);
    }
    return true;
}
