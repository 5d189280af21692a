// Both ways, the copy is made first and then examined, so what is checked is what is installed.
#include "server/storage/backup.h"

#include "server/assets/recorded_file.h"
#include "server/journal/handover.h"
#include "server/modules/game_module.h"
#include "server/modules/module_trust.h"
#include "server/storage/data_dir.h"
#include "server/storage/manifest.h"

// The user knows the source, and has never heard of the stage.
static bool name_the_source(const dir_copy *copy, const real_disk *source, failure *why) {
    size_t length = strlen(copy->stage.prefix);
    for (char *at = why->message; length && (at = strstr(at, copy->stage.prefix));) {
        int before = (int)(at - why->message);
        (void)refuse(why, why->code, why->field, "%.*s%s%s", before, why->message, source->prefix,
                     at + length);
        at += strnlen(at, strlen(source->prefix));
    }
    return false;
}

// The manifest is copied after the traces, and a running server may have begun any number of others by then.
// So one that has moved on since `before` says nothing of where the copy should end.
static bool check_is_one_world(const real_disk *stage, const manifest *before, manifest *stated,
                               failure *why) {
    trace_reader *newest = manifest_read(stage, stated, why) ? open_newest_trace(&stage->store, why) : NULL;
    if (!newest) {
        return false;
    }
    if (stated->newest_trace > before->newest_trace) {
        stated->newest_trace = trace_sequence_of(trace_reader_name(newest));
    }
    trace_reader_close(newest);
    return manifest_check_traces(stated, &stage->store, why);
}

// The source may be any data directory, whose traces cannot tell that another history has gone on from them.
static bool mark_as_restored(const real_disk *stage, const manifest *copied, failure *why) {
    trace_reader *newest = open_newest_trace(&stage->store, why);
    if (!newest) {
        return false;
    }
    uint64_t lineage = trace_reader_header(newest)->lineage;
    uint64_t sequence = trace_sequence_of(trace_reader_name(newest));
    trace_reader_close(newest);
    const manifest marked = {lineage, sequence, copied->lineage == lineage ? copied->contents_digest : 0,
                             sequence};
    return manifest_write(stage, &marked, why);
}

// In a world with a game, no change is acknowledged while it is open, and one might be what crashed the game.
static bool is_harmless(void *context, world *sim, const command *commands, size_t count, failure *why) {
    (void)context, (void)commands, (void)count, (void)why;
    return !game_def_is_set(&world_get_settings(sim)->game);
}

static bool end_with_keyframe(const real_disk *stage, trace_assets assets, backup_summary *summary,
                              failure *why) {
    trace_reader *newest = open_newest_trace(&stage->store, why);
    if (!newest) {
        return false;
    }
    world_settings settings = world_settings_copy(trace_reader_settings(newest));
    trace_reader_close(newest);
    world *sim = NULL;
    recovery_report report;
    event_backlog unrecorded = {0};
    bool ended = assets.attach(assets.context, &settings, why) &&
                 recover_world(
                     &stage->store, &settings, NULL,
                     &(game_recovery){
                         assets, {.survives = is_harmless, .reload = game_module_attach_afresh}, &unrecorded},
                     &sim, &report, why) &&
                 data_dir_create(stage->prefix, sim, &report, why);
    if (ended) {
        summary->tick = world_tick(sim);
        summary->entities = world_entity_count(sim);
        summary->hash = world_hash(sim);
    } else if (why->code == FAILURE_OTHER_REVISION) {
        (void)refuse(why, why->code, NULL, "%s. Take the backup with the release that is writing it",
                     why->message);
    }
    event_backlog_free(&unrecorded);
    world_destroy(sim);
    world_settings_free(&settings);
    return ended;
}

static bool check_named_files(const real_disk *folder, const world_settings *settings, failure *why) {
    recorded_file files[] = {recorded_module(&settings->game), recorded_heights(&settings->ground.map),
                             recorded_materials(&settings->ground.map)};
    bool whole = true;
    for (size_t i = 0; whole && i < COUNT_OF(files); i++) {
        file_image image = {0};
        whole = !content_id_is_set(&files[i].id) ||
                content_store_get(folder, files[i].kind, &files[i].id, &image, why);
        file_image_free(&image);
    }
    return whole;
}

// A start needs only the newest trace, so damage to older history does not stand in the way of a restore.
static bool check_can_start(const real_disk *folder, backup_summary *summary, failure *why) {
    trace_ending ending = {0};
    trace_reader *newest =
        read_trace_ending(&folder->store, &ending, why) ? open_newest_trace(&folder->store, why) : NULL;
    bool whole = newest && check_named_files(folder, trace_reader_settings(newest), why);
    trace_reader_close(newest);
    summary->tick = ending.last_tick;
    return whole;
}

static bool install(dir_copy *copy, backup_summary *summary, failure *why) {
    const disk *store = &copy->stage.store;
    disk_entry_array files = {0};
    bool listed = store->list(store->context, &files, why);
    for (size_t i = 0; i < files.count; i++) {
        summary->bytes += files.items[i].size;
        summary->traces += trace_sequence_of(files.items[i].name) > 0;
    }
    ARRAY_FREE(files);
    recording *history = recording_open((trace_source){store}, 0, NULL);
    summary->first_tick = history ? trace_reader_header(recording_reader(history))->tick : summary->tick;
    recording_close(history);
    bool installed = listed && dir_copy_install(copy, why);
    memcpy(summary->replaced, copy->replaced, sizeof summary->replaced);
    return installed;
}

bool backup_make(const real_disk *source, const char *path, trace_assets assets, backup_summary *summary,
                 failure *why) {
    *summary = (backup_summary){0};
    dir_copy copy;
    manifest before;
    manifest copied;
    (void)manifest_read(source, &before, NULL); // its copy is checked
    bool made = dir_copy_begin(&copy, source, path, false, why) &&
                ((check_is_one_world(&copy.stage, &before, &copied, why) &&
                  manifest_write(&copy.stage, &copied, why) &&
                  end_with_keyframe(&copy.stage, assets, summary, why)) ||
                 (why->code != FAILURE_SYSTEM && name_the_source(&copy, source, why))) &&
                install(&copy, summary, why);
    dir_copy_end(&copy);
    return made;
}

static void adopt_modules(const real_disk *directory, bool trust_anywhere) {
    disk_entry_array files = {0};
    content_id_array modules = {0};
    (void)directory->store.list(directory->store.context, &files, NULL);
    for (size_t i = 0; i < files.count; i++) {
        content_id id;
        if (content_name_parse(&module_kind, files.items[i].name, &id)) {
            ARRAY_PUSH(modules, id);
        }
    }
    module_trust_seal(directory, modules.items, modules.count);
    for (size_t i = 0; trust_anywhere && i < modules.count; i++) {
        module_trust_remember(&modules.items[i]);
    }
    ARRAY_FREE(modules);
    ARRAY_FREE(files);
}

bool backup_restore(const real_disk *backup, const char *directory, bool trust_anywhere,
                    backup_summary *summary, failure *why) {
    *summary = (backup_summary){0};
    dir_copy copy;
    manifest before;
    manifest copied;
    (void)manifest_read(backup, &before, NULL); // its copy is checked
    bool restored = dir_copy_begin(&copy, backup, directory, true, why) &&
                    ((check_is_one_world(&copy.stage, &before, &copied, why) &&
                      check_can_start(&copy.stage, summary, why)) ||
                     name_the_source(&copy, backup, why)) &&
                    mark_as_restored(&copy.stage, &copied, why) && install(&copy, summary, why);
    if (restored) {
        adopt_modules(&copy.target, trust_anywhere);
    }
    dir_copy_end(&copy);
    return restored;
}
