// Preloaded into a server: its disk takes for ever to sync while the file $STALL_WHILE exists.
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int fdatasync(int fildes) {
    const char *path = getenv("STALL_WHILE");
    while (path && access(path, F_OK) == 0) {
        (void)usleep(10000);
    }
    return (int)syscall(SYS_fdatasync, fildes);
}
