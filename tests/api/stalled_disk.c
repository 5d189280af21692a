// Preloaded into a server: its disk takes for ever to sync while the file $STALL_WHILE exists, and fails to
// while $FAIL_WHILE does.
#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int fdatasync(int fildes) {
    const char *path = getenv("STALL_WHILE");
    while (path && access(path, F_OK) == 0) {
        (void)usleep(10000);
    }
    const char *failure_path = getenv("FAIL_WHILE");
    if (failure_path && access(failure_path, F_OK) == 0) {
        errno = EIO;
        return -1;
    }
    return (int)syscall(SYS_fdatasync, fildes);
}
