// Keeps the file of spent tokens: eight bytes that name the format, then for each token its 16-byte MAC
// and its expiry (seconds since 1970, 64 bits, little-endian). A crash can tear only the last record.
#include "server/io/spent_tokens.h"

#include "common/base/ensure.h"
#include "common/base/memory.h"
#include "server/io/clock.h"
#include "server/io/files.h"
#include "server/io/log.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum {
    MAGIC_BYTES = 8,
    RECORD_BYTES = NETCODE_MAC_BYTES + 8,
    FILE_MAX_BYTES = 1 << 30,
    REWRITE_SLACK_TOKENS = 1024,
};

static const char MAGIC[] = "FARSPNT1";

typedef ARRAY(spent_token) spent_token_array;

struct spent_tokens {
    const real_disk *directory;
    char path[PATH_BYTES]; // for messages
    pthread_t thread;
    bool started;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    spent_token_array added;
    bool closing;
    atomic_uint_fast64_t settled;

    // The thread's.
    uint64_t collected;
    spent_token_array all;
    size_t stored;     // how many of `all` the file holds
    size_t rewrite_at; // with this many, the file is written afresh rather than appended to
};

static void forget_expired(spent_token_array *tokens) {
    uint64_t now_s = clock_wall_ms() / 1000;
    size_t kept = 0;
    for (size_t i = 0; i < tokens->count; i++) {
        if (tokens->items[i].expires_unix_s >= now_s) {
            tokens->items[kept++] = tokens->items[i];
        }
    }
    tokens->count = kept;
}

static bool parse(spent_tokens *store, byte_reader reader, failure *why) {
    const uint8_t *magic = reader_take(&reader, MAGIC_BYTES);
    if (!magic || memcmp(magic, MAGIC, MAGIC_BYTES) != 0) {
        return refuse(why, FAILURE_DAMAGED, NULL,
                      "%s is not a list of spent tokens; remove it, and private.key with it so that old "
                      "tokens are refused",
                      store->path);
    }
    while (reader_left(&reader) >= RECORD_BYTES) {
        spent_token *token = ARRAY_ADD(store->all);
        read_bytes(&reader, token->mac, sizeof token->mac);
        token->expires_unix_s = read_u64(&reader);
    }
    forget_expired(&store->all);
    store->stored = store->all.count;
    return true;
}

spent_tokens *spent_tokens_open(const real_disk *directory, failure *why) {
    spent_tokens *store = memory_zeroed(1, sizeof *store);
    pthread_mutex_init(&store->lock, NULL);
    pthread_cond_init(&store->changed, NULL);
    byte_writer contents = {0};
    store->directory = directory;
    bool opened = path_join(store->path, directory->prefix, SPENT_TOKENS_FILE, why) &&
                  (real_disk_read(directory, SPENT_TOKENS_FILE, FILE_MAX_BYTES, &contents, why)
                       ? parse(store, reader_over(contents.data, contents.size), why)
                       : why->code == FAILURE_NOT_FOUND);
    writer_free(&contents);
    if (!opened) {
        spent_tokens_close(store);
        return NULL;
    }
    return store;
}

static bool append_to_file(const spent_tokens *store, const byte_writer *bytes, failure *why) {
    int descriptor = real_disk_open(store->directory, SPENT_TOKENS_FILE, O_WRONLY | O_APPEND, why);
    if (descriptor < 0) {
        return false;
    }
    bool written = (file_write_all(descriptor, bytes->data, bytes->size) && fdatasync(descriptor) == 0) ||
                   refuse_errno(why, "write", store->path);
    (void)close(descriptor);
    return written;
}

// The first write of a run, and the one after a failure, are rewrites, which heals a torn end.
static void write_out(spent_tokens *store) {
    bool rewrite = store->all.count >= store->rewrite_at;
    byte_writer bytes = {0};
    if (rewrite) {
        forget_expired(&store->all);
        store->stored = 0;
        store->rewrite_at = 2 * store->all.count + REWRITE_SLACK_TOKENS;
        write_bytes(&bytes, MAGIC, MAGIC_BYTES);
    }
    for (size_t i = store->stored; i < store->all.count; i++) {
        write_bytes(&bytes, store->all.items[i].mac, NETCODE_MAC_BYTES);
        write_u64(&bytes, store->all.items[i].expires_unix_s);
    }
    failure why;
    if (rewrite ? real_disk_replace(store->directory, SPENT_TOKENS_FILE, bytes.data, bytes.size,
                                    FILE_MODE_PRIVATE, &why)
                : append_to_file(store, &bytes, &why)) {
        store->stored = store->all.count;
    } else {
        store->rewrite_at = 0;
        log_warning("a restart now would accept some used connect tokens again: %s", why.message);
    }
    writer_free(&bytes);
}

// Waits for more tokens, or briefly when a write has to be tried again. False once closing.
static bool collect(spent_tokens *store) {
    pthread_mutex_lock(&store->lock);
    if (store->added.count == 0 && !store->closing) {
        if (store->stored < store->all.count) {
            struct timespec until = {.tv_sec = (time_t)(clock_wall_ms() / 1000 + 2)};
            pthread_cond_timedwait(&store->changed, &store->lock, &until);
        } else {
            pthread_cond_wait(&store->changed, &store->lock);
        }
    }
    for (size_t i = 0; i < store->added.count; i++) {
        ARRAY_PUSH(store->all, store->added.items[i]);
    }
    store->collected += store->added.count;
    store->added.count = 0;
    bool closing = store->closing;
    pthread_mutex_unlock(&store->lock);
    return !closing;
}

static void *keep_file(void *context) {
    spent_tokens *store = context;
    for (bool open = true; open;) {
        open = collect(store);
        if (store->stored < store->all.count) {
            write_out(store);
        }
        store->settled = store->collected;
    }
    return NULL;
}

void spent_tokens_start(spent_tokens *store, void (*visit)(void *context, const spent_token *token),
                        void *context) {
    for (size_t i = 0; i < store->all.count; i++) {
        visit(context, &store->all.items[i]);
    }
    ENSURE(pthread_create(&store->thread, NULL, keep_file, store) == 0);
    store->started = true;
}

void spent_tokens_add(spent_tokens *store, const spent_token *token) {
    pthread_mutex_lock(&store->lock);
    ARRAY_PUSH(store->added, *token);
    pthread_cond_signal(&store->changed);
    pthread_mutex_unlock(&store->lock);
}

uint64_t spent_tokens_settled(const spent_tokens *store) {
    return store->settled;
}

void spent_tokens_close(spent_tokens *store) {
    if (!store) {
        return;
    }
    if (store->started) {
        pthread_mutex_lock(&store->lock);
        store->closing = true;
        pthread_cond_signal(&store->changed);
        pthread_mutex_unlock(&store->lock);
        pthread_join(store->thread, NULL);
    }
    pthread_cond_destroy(&store->changed);
    pthread_mutex_destroy(&store->lock);
    ARRAY_FREE(store->added);
    ARRAY_FREE(store->all);
    memory_free(store);
}
