// Files are numbered, and names point at them. There are two tables of names: as they stand, and as they
// would be found after a power cut.
#include "tests/support/fake_disk.h"

#include "tests/support/test.h"

#include <stdio.h>

enum {
    SECTOR_BYTES = 64 // small, so that short tests tear in many places
};

typedef struct {
    byte_writer bytes;
    size_t durable_size;
    byte_writer cut_off; // durable bytes that an unsynced truncation removed
    int64_t changed_unix_ms;
} fake_file;

typedef struct {
    char name[DISK_NAME_BYTES];
    int file;
} file_name;

typedef ARRAY(file_name) name_table;

// Takes one name away and gives another, at once. Either may be empty.
typedef struct {
    char taken[DISK_NAME_BYTES];
    file_name given;
} name_change;

struct fake_files {
    ARRAY(fake_file) files;
    name_table names, durable_names;
    ARRAY(name_change) changes;
    int open_count;
};

static int find(const name_table *table, const char *name) {
    for (size_t i = 0; i < table->count; i++) {
        if (strcmp(table->items[i].name, name) == 0) {
            return table->items[i].file;
        }
    }
    return -1;
}

static void change_table(name_table *table, const name_change *change) {
    size_t kept = 0;
    for (size_t i = 0; i < table->count; i++) {
        if (strcmp(table->items[i].name, change->taken) != 0 &&
            strcmp(table->items[i].name, change->given.name) != 0) {
            table->items[kept++] = table->items[i];
        }
    }
    table->count = kept;
    if (change->given.name[0]) {
        ARRAY_PUSH(*table, change->given);
    }
}

static void change_name(fake_files *all, const char *taken, const char *given, int file) {
    name_change change = {.given.file = file};
    (void)snprintf(change.taken, DISK_NAME_BYTES, "%s", taken);
    (void)snprintf(change.given.name, DISK_NAME_BYTES, "%s", given);
    change_table(&all->names, &change);
    ARRAY_PUSH(all->changes, change);
}

static int new_file(fake_disk *fake, const char *name) {
    int file = (int)fake->files->files.count;
    ARRAY_PUSH(fake->files->files, (fake_file){.changed_unix_ms = fake->unix_ms});
    change_name(fake->files, "", name, file);
    return file;
}

static bool may_proceed(fake_disk *fake, bool needs_room, failure *why) {
    if (fake->meanwhile) {
        fake->meanwhile(fake->context);
    }
    if (++fake->operations == fake->fault_at) {
        fake->condition = fake->fault;
    }
    disk_condition condition = fake->condition;
    fake->condition = condition == DISK_FAILS_ONCE ? DISK_HEALTHY : condition;
    return condition == DISK_HEALTHY || (condition == DISK_FULL && !needs_room) ||
           refuse(why, FAILURE_SYSTEM, NULL, "%s",
                  condition == DISK_FULL ? "No space left on device" : "Input/output error");
}

static bool list(void *context, disk_entry_array *entries, failure *why) {
    (void)why;
    const fake_files *all = ((fake_disk *)context)->files;
    for (size_t i = all->names.count; i-- > 0;) {
        const fake_file *file = &all->files.items[all->names.items[i].file];
        disk_entry entry = {.size = file->bytes.size, .changed_unix_ms = file->changed_unix_ms};
        memcpy(entry.name, all->names.items[i].name, DISK_NAME_BYTES);
        ARRAY_PUSH(*entries, entry);
    }
    return true;
}

static bool open_file(void *context, const char *name, bool create, int *file, failure *why) {
    fake_disk *fake = context;
    *file = -1;
    if (create && !may_proceed(fake, true, why)) {
        return false;
    }
    *file = create ? new_file(fake, name) : find(&fake->files->names, name);
    fake->files->open_count += *file >= 0;
    return *file >= 0 || refuse(why, FAILURE_NOT_FOUND, NULL, "there is no %s", name);
}

static void close_file(void *context, int file) {
    assert_true(file >= 0);
    ((fake_disk *)context)->files->open_count--;
}

static bool read_file(void *context, int file, uint64_t offset, void *to, size_t size, size_t *got,
                      failure *why) {
    (void)why;
    const byte_writer *bytes = &((fake_disk *)context)->files->files.items[file].bytes;
    size_t left = offset < bytes->size ? bytes->size - (size_t)offset : 0;
    *got = left < size ? left : size;
    if (*got) {
        memcpy(to, bytes->data + offset, *got);
    }
    return true;
}

static bool append(void *context, int file, const void *data, size_t size, failure *why) {
    fake_disk *fake = context;
    bool was_dead = fake->condition == DISK_DEAD;
    bool whole = may_proceed(fake, true, why);
    if (!was_dead) {
        fake_file *target = &fake->files->files.items[file];
        write_bytes(&target->bytes, data, whole ? size : rng_below(&fake->random, (uint32_t)size + 1));
        target->changed_unix_ms = fake->unix_ms;
    }
    return whole;
}

static bool truncate_file(void *context, int file, uint64_t size, failure *why) {
    fake_disk *fake = context;
    if (!may_proceed(fake, false, why)) {
        return false;
    }
    fake_file *target = &fake->files->files.items[file];
    assert_in_range(size, 0, target->bytes.size);
    if (size < target->durable_size) {
        write_bytes(&target->cut_off, target->bytes.data + size, target->durable_size - (size_t)size);
        target->durable_size = (size_t)size;
    }
    target->bytes.size = (size_t)size;
    return true;
}

// A sync that fails may have written everything all the same.
static bool sync_file(void *context, int file, failure *why) {
    fake_disk *fake = context;
    const fake_file *before = &fake->files->files.items[file];
    bool was_dead = fake->condition == DISK_DEAD;
    bool synced = may_proceed(fake, before->bytes.size > before->durable_size && !before->cut_off.size, why);
    if (synced || (!was_dead && rng_below(&fake->random, 2))) {
        fake_file *target = &fake->files->files.items[file];
        target->durable_size = target->bytes.size;
        target->cut_off.size = 0;
    }
    fake->syncs += synced;
    return synced;
}

static bool rename_file(void *context, const char *from, const char *to, failure *why) {
    fake_disk *fake = context;
    if (!may_proceed(fake, true, why)) {
        return false;
    }
    assert_true(find(&fake->files->names, from) >= 0);
    assert_true(find(&fake->files->names, to) < 0);
    change_name(fake->files, from, to, find(&fake->files->names, from));
    return true;
}

static bool remove_file(void *context, const char *name, failure *why) {
    bool removed = may_proceed(context, false, why);
    if (removed) {
        change_name(((fake_disk *)context)->files, name, "", -1);
    }
    return removed;
}

static void keep_name_changes(fake_disk *fake, bool all_of_them) {
    fake_files *all = fake->files;
    for (size_t i = 0; i < all->changes.count; i++) {
        if (all_of_them || rng_below(&fake->random, 2)) {
            change_table(&all->durable_names, &all->changes.items[i]);
        } else {
            fake->lost_name_changes++;
        }
    }
    all->changes.count = 0;
}

static bool sync_names(void *context, failure *why) {
    bool synced = may_proceed(context, true, why);
    if (synced) {
        keep_name_changes(context, true);
    }
    return synced;
}

static uint64_t free_bytes(void *context) {
    const fake_disk *fake = context;
    uint64_t used = 0;
    for (size_t i = 0; i < fake->files->names.count; i++) {
        used += fake->files->files.items[fake->files->names.items[i].file].bytes.size;
    }
    return used < fake->capacity_bytes ? fake->capacity_bytes - used : 0;
}

fake_disk *fake_disk_create(uint64_t seed) {
    fake_disk *fake = memory_alloc(sizeof *fake);
    *fake = (fake_disk){
        .store = {fake, "fake/", list, open_file, close_file, read_file, append, truncate_file, sync_file,
                  rename_file, remove_file, sync_names, free_bytes},
        .random = {seed},
        .capacity_bytes = UINT64_MAX,
        .files = memory_zeroed(1, sizeof(fake_files)),
    };
    return fake;
}

void fake_disk_destroy(fake_disk *fake) {
    fake_files *all = fake->files;
    assert_int_equal(all->open_count, 0);
    for (size_t i = 0; i < all->files.count; i++) {
        writer_free(&all->files.items[i].bytes);
        writer_free(&all->files.items[i].cut_off);
    }
    ARRAY_FREE(all->files);
    ARRAY_FREE(all->names);
    ARRAY_FREE(all->durable_names);
    ARRAY_FREE(all->changes);
    memory_free(all);
    memory_free(fake);
}

// The whole length often lasts, so that the end of a write can outlive its middle.
static void tear(fake_disk *fake, fake_file *file) {
    if (rng_below(&fake->random, 2)) {
        file->bytes.size -= rng_below(&fake->random, (uint32_t)(file->bytes.size - file->durable_size) + 1);
    }
    for (size_t start = file->durable_size; start < file->bytes.size;) {
        size_t end = (start / SECTOR_BYTES + 1) * SECTOR_BYTES;
        uint32_t fate = rng_below(&fake->random, 6);
        fake->torn_sectors += fate < 2;
        for (; start < end && start < file->bytes.size; start++) {
            if (fate < 2) {
                file->bytes.data[start] = fate == 0 ? 0 : (uint8_t)rng_next(&fake->random);
            }
        }
    }
}

void fake_disk_crash(fake_disk *fake, crash_kind kind) {
    fake_files *all = fake->files;
    fake->condition = DISK_HEALTHY;
    fake->fault_at = 0;
    if (kind == CRASH_PROCESS) {
        return;
    }
    for (size_t i = 0; i < all->files.count; i++) {
        fake_file *file = &all->files.items[i];
        size_t written = file->bytes.size;
        if (kind == CRASH_TEARING) {
            tear(fake, file);
        } else {
            file->bytes.size = file->durable_size;
            write_bytes(&file->bytes, file->cut_off.data, file->cut_off.size);
        }
        fake->shortened_files += file->bytes.size < written;
        file->durable_size = file->bytes.size;
        file->cut_off.size = 0;
    }
    if (kind == CRASH_LOSING_ALL) {
        fake->lost_name_changes += all->changes.count;
        all->changes.count = 0;
    }
    keep_name_changes(fake, false);
    all->names.count = 0;
    for (size_t i = 0; i < all->durable_names.count; i++) {
        ARRAY_PUSH(all->names, all->durable_names.items[i]);
    }
}

byte_writer *fake_disk_bytes(fake_disk *fake, const char *name) {
    int file = find(&fake->files->names, name);
    return file < 0 ? NULL : &fake->files->files.items[file].bytes;
}

void fake_disk_put(fake_disk *fake, const char *name, const void *data, size_t size) {
    int file = find(&fake->files->names, name);
    file = file < 0 ? new_file(fake, name) : file;
    fake_file *target = &fake->files->files.items[file];
    target->bytes.size = 0;
    write_bytes(&target->bytes, data, size);
    target->durable_size = size;
    keep_name_changes(fake, true);
}
