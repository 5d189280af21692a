// A disk in memory that fails when told to, and that loses or tears what was never synced.
#pragma once

#include "common/base/bytes.h"
#include "common/base/random.h"
#include "server/trace/disk.h"

typedef enum {
    DISK_HEALTHY,
    DISK_DEAD,       // the process is gone: nothing more has any effect
    DISK_FULL,       // nothing can be created, written, synced or renamed
    DISK_FAILS_ONCE, // then it is healthy again
} disk_condition;

typedef enum {
    CRASH_PROCESS,    // the operating system keeps everything, durable or not
    CRASH_LOSING_ALL, // only what was synced is left
    CRASH_TEARING,    // any of the unsynced sectors and name changes are left
    CRASH_KINDS,
} crash_kind;

typedef struct fake_files fake_files;

typedef struct {
    disk store;
    rng random;
    disk_condition condition;
    // Counts all that change something. The one numbered `fault_at` is the first to meet `fault`.
    uint64_t operations, fault_at;
    disk_condition fault;
    uint64_t syncs;
    // What power cuts have done to unsynced work.
    uint64_t shortened_files, torn_sectors, lost_name_changes;
    uint64_t capacity_bytes; // what free_bytes counts down from
    int64_t unix_ms;         // stamped on the files that are written
    // Runs before each counted operation, as another thread might.
    void (*meanwhile)(void *context);
    void *context;
    fake_files *files;
} fake_disk;

fake_disk *fake_disk_create(uint64_t seed);
// Fails the test when a file is still open.
void fake_disk_destroy(fake_disk *fake);
// Leaves the disk healthy, with no fault to come.
void fake_disk_crash(fake_disk *fake, crash_kind kind);

// A file's bytes, which the test may change. Valid until the disk is next used. NULL when there is none.
byte_writer *fake_disk_bytes(fake_disk *fake, const char *name);
// Makes or replaces a durable file.
void fake_disk_put(fake_disk *fake, const char *name, const void *data, size_t size);
