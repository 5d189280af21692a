// A small world and its journal on a fake disk and clock, with a ledger of what an admin was told.
#pragma once

#include "server/journal/journal_drive.h"
#include "tests/support/fake_disk.h"

#define RIG_START_UNIX_MS 1800000000000

typedef enum {
    ANSWER_NONE,
    ANSWER_SAFE,
    ANSWER_REFUSED,
    ANSWER_IN_DOUBT, // it failed, and the message said that a crash could make it otherwise
} rig_answer;

typedef struct {
    rig_answer answer;
    bool is_spawn, applied;
    far_id spawned, removed;
    failure why;
} rig_request;

typedef struct {
    fake_disk *fake;
    world_settings settings;
    journal_settings recording;
    journal_threads threads;
    world *sim;
    journal_writer *journal;
    recovery_report report;
    journal_time now;
    uint64_t records_due_ns;
    ARRAY(rig_request) requests; // a ticket is an index
} journal_rig;

// Flat ground and gravity.
world_settings rig_settings(void);
// A ball above the ground, somewhere that depends on `place`.
entity_def rig_entity(const char *name, uint32_t place);
// Its payload lasts to the end of the enclosing block.
#define RIG_SPAWN(name, place) ((command){COMMAND_SPAWN, .spawn = (entity_def[]){rig_entity(name, place)}})

// Nothing is started yet, so that settings can be changed.
journal_rig *rig_create(uint64_t seed);
void rig_destroy(journal_rig *rig);
// Recovers the disk's world, or makes one with a ball in it. False when a new world cannot be written.
bool rig_start(journal_rig *rig);
void rig_crash(journal_rig *rig, crash_kind kind);
bool rig_finish(journal_rig *rig);

// Takes the journal's events. Those that come after the disk has died reach nobody.
void rig_poll(journal_rig *rig);
// Polls, moves the clock on and runs one tick. The disk does nothing.
void rig_tick(journal_rig *rig, command *commands, size_t count);
// Lets both of the disk's lanes do what is due, and polls.
void rig_work(journal_rig *rig);
// Ticks, with the disk keeping up.
void rig_play(journal_rig *rig, uint32_t ticks);
journal_health rig_health(journal_rig *rig);

// Each gives its ticket.
size_t rig_spawn(journal_rig *rig);
size_t rig_remove(journal_rig *rig, far_id entity);
size_t rig_save(journal_rig *rig);
size_t rig_sync(journal_rig *rig);

// Fails the test unless the world has every acknowledged change once, with its id, and no refused one.
void rig_check_ledger(const journal_rig *rig);
// Fails the test unless all of the disk's traces replay. Gives the hash that they end with.
uint64_t rig_check_replay(const journal_rig *rig);
