// Every image is a mapping of its own.
#include "server/os/file_image.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

// The room is taken first, because a mapping meets a full disk with SIGBUS.
static void *map_nameless_file(size_t size) {
    const char *folder = secure_getenv("TMPDIR");
    int descriptor =
        open(folder && folder[0] ? folder : "/var/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, FILE_MODE_PRIVATE);
    if (descriptor < 0) {
        return MAP_FAILED;
    }
    void *bytes = posix_fallocate(descriptor, 0, (off_t)size) == 0
                      ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0)
                      : MAP_FAILED;
    (void)close(descriptor);
    return bytes;
}

bool file_image_create(file_image *image, uint64_t size, const char *path, failure *why) {
    *image = (file_image){0};
    if (size == 0) {
        return true;
    }
    void *bytes = size >= FILE_IMAGE_PAGED_BYTES ? map_nameless_file(size) : MAP_FAILED;
    if (bytes == MAP_FAILED) {
        bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    }
    if (bytes == MAP_FAILED) {
        return refuse(why, FAILURE_SYSTEM, NULL,
                      "%.300s needs %" PRIu64 " bytes, which neither memory nor $TMPDIR has room for", path,
                      size);
    }
    *image = (file_image){bytes, size};
    return true;
}

static bool fill(file_image *image, int descriptor, const char *path, failure *why) {
    for (size_t done = 0; done < image->size;) {
        ssize_t got = pread(descriptor, image->data + done, image->size - done, (off_t)done);
        if (got == 0) {
            return refuse(why, FAILURE_INVALID, NULL, "%.300s became shorter while it was read", path);
        }
        if (got < 0 && errno != EINTR) {
            return refuse_errno(why, "read", path);
        }
        done += got > 0 ? (size_t)got : 0;
    }
    return true;
}

static bool read_open_file(file_image *image, int descriptor, const char *path, uint64_t limit_bytes,
                           failure *why) {
    struct stat about;
    if (fstat(descriptor, &about) != 0) {
        return refuse_errno(why, "examine", path);
    }
    if (!S_ISREG(about.st_mode)) {
        return refuse(why, FAILURE_INVALID, NULL, "%.300s is not a regular file", path);
    }
    if ((uint64_t)about.st_size > limit_bytes) {
        return refuse(why, FAILURE_TOO_LARGE, NULL, "%.300s is larger than the limit of %" PRIu64 " bytes",
                      path, limit_bytes);
    }
    if (file_image_create(image, (uint64_t)about.st_size, path, why) && fill(image, descriptor, path, why)) {
        return true;
    }
    file_image_free(image);
    return false;
}

bool file_image_read_in(file_image *image, const real_disk *folder, const char *name, uint64_t limit_bytes,
                        failure *why) {
    *image = (file_image){0};
    char path[PATH_BYTES];
    // Not blocking, so that a pipe is refused rather than waited for.
    int descriptor = path_join(path, folder->prefix, name, why)
                         ? real_disk_open(folder, name, O_RDONLY | O_NONBLOCK, why)
                         : -1;
    if (descriptor < 0) {
        return false;
    }
    bool whole = read_open_file(image, descriptor, path, limit_bytes, why);
    (void)close(descriptor);
    return whole;
}

bool file_image_read(file_image *image, const char *path, uint64_t limit_bytes, failure *why) {
    real_disk working_directory;
    *image = (file_image){0};
    return real_disk_init(&working_directory, "", why) &&
           file_image_read_in(image, &working_directory, path, limit_bytes, why);
}

void file_image_free(file_image *image) {
    if (image->data) {
        (void)munmap(image->data, image->size);
    }
    *image = (file_image){0};
}
