// Two locks. The one on the folder survives the deletion of its files, but NFS keeps it to one machine. A
// record lock on a file that is open for writing is the kind that reaches the others.
#include "server/storage/dir_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static bool refuse_in_use(const real_disk *folder, failure *why) {
    return refuse(why, FAILURE_CONFLICT, NULL, "the data directory %s is in use by another server",
                  folder->prefix);
}

static bool refuse_lock(const real_disk *folder, failure *why) {
    return errno == EWOULDBLOCK || errno == EACCES ? refuse_in_use(folder, why)
                                                   : refuse_errno(why, "lock", folder->prefix);
}

// A holder that was refused may have removed the file between our opening and our locking it.
static bool lock_file(const dir_lock *lock, const real_disk *folder, failure *why) {
    struct flock whole = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    struct stat about;
    if (fcntl(lock->file, F_OFD_SETLK, &whole) != 0 || fstat(lock->file, &about) != 0) {
        return refuse_lock(folder, why);
    }
    return about.st_nlink > 0 || refuse_in_use(folder, why);
}

bool dir_lock_take(dir_lock *lock, const real_disk *folder, failure *why) {
    if (flock(folder->folder, LOCK_EX | LOCK_NB) != 0) {
        return refuse_lock(folder, why);
    }
    lock->file = real_disk_open(folder, LOCK_FILE, O_RDWR | O_CREAT | O_EXCL, NULL);
    lock->made_file = lock->file >= 0;
    if (!lock->made_file) {
        lock->file = real_disk_open(folder, LOCK_FILE, O_RDWR | O_CREAT, why);
    }
    lock->held = lock->file >= 0 && lock_file(lock, folder, why);
    if (!lock->held && lock->file >= 0) {
        (void)close(lock->file);
    }
    return lock->held;
}

void dir_lock_release(dir_lock *lock, const real_disk *folder, bool leave_no_trace) {
    if (lock->held) {
        if (lock->made_file && leave_no_trace) {
            (void)folder->store.remove(folder->store.context, LOCK_FILE, NULL);
        }
        (void)close(lock->file);
        (void)flock(folder->folder, LOCK_UN);
    }
    *lock = (dir_lock){0};
}

bool dir_lock_is_abandoned(const char *directory) {
    real_disk folder;
    int file =
        real_disk_init(&folder, directory, NULL) ? real_disk_open(&folder, LOCK_FILE, O_RDONLY, NULL) : -1;
    if (file < 0) {
        return false;
    }
    struct flock whole = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    bool abandoned = fcntl(file, F_OFD_GETLK, &whole) == 0 && whole.l_type == F_UNLCK;
    (void)close(file);
    return abandoned;
}
