// Keeps the file of spent tokens: eight bytes that name the format, then a record for each token. A crash can
// tear only the last record. Numbers are little-endian.
//
//   MAC, 16 bytes | expiry in seconds since 1970, 8 | client id, 8 | seconds to return, 4
#include "server/storage/spent_tokens.h"

#include "common/base/ensure.h"
#include "common/base/memory.h"
#include "protocol/netcode/lookup.h"
#include "server/legacy/spent_tokens.h"
#include "server/os/clock.h"
#include "server/os/files.h"
#include "server/os/log.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum {
    MAGIC_BYTES = 8,
    RECORD_BYTES = NETCODE_MAC_BYTES + 8 + 8 + 4,
    FILE_MAX_BYTES = 1 << 30,
    REWRITE_SLACK_TOKENS = 1024,
};

static const char MAGIC[] = "FARSPNT2";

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
    lookup in_session; // from a client id to the start of its last token's MAC
    failure trouble;   // of the last write
    atomic_bool is_failing;
    atomic_uint_fast64_t durable; // of those added

    // The thread's.
    uint64_t collected;
    spent_token_array all;
    size_t stored;     // how many of `all` the file holds
    size_t rewrite_at; // with this many, the file is written afresh rather than appended to
};

static uint64_t mac_prefix(const spent_token *token) {
    return load_little_endian(token->mac, 8);
}

static void forget_expired(spent_tokens *store) {
    uint64_t now_s = clock_wall_ms() / 1000;
    size_t kept = 0;
    for (size_t i = 0; i < store->all.count; i++) {
        const spent_token *token = &store->all.items[i];
        bool matters = token->expires_unix_s >= now_s;
        if (!matters) {
            pthread_mutex_lock(&store->lock);
            const uint64_t *last = lookup_find(&store->in_session, key_of_id(token->client_id));
            matters = last && *last == mac_prefix(token);
            pthread_mutex_unlock(&store->lock);
        }
        if (matters) {
            store->all.items[kept++] = *token;
        }
    }
    store->all.count = kept;
}

static bool parse(spent_tokens *store, byte_writer *contents, failure *why) {
    legacy_translate_spent_tokens(contents);
    byte_reader reader = reader_over(contents->data, contents->size);
    const uint8_t *magic = reader_take(&reader, MAGIC_BYTES);
    if (!magic || memcmp(magic, MAGIC, MAGIC_BYTES) != 0) {
        return refuse(why, FAILURE_DAMAGED, NULL,
                      "%s is not a list of spent tokens; remove it, and private.key with it so that old "
                      "tokens are refused",
                      store->path);
    }
    while (reader_left(&reader) >= RECORD_BYTES) {
        spent_token token = {0};
        read_bytes(&reader, token.mac, sizeof token.mac);
        token.expires_unix_s = read_u64(&reader);
        token.client_id = read_u64(&reader);
        token.return_s = read_u32(&reader);
        ARRAY_PUSH(store->all, token);
    }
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
                       ? parse(store, &contents, why)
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

// The first write of a run, and the one after a failure, are rewrites, which heals a torn end or a lost file.
static bool write_out(spent_tokens *store, failure *why) {
    bool rewrite = store->all.count >= store->rewrite_at;
    byte_writer bytes = {0};
    if (rewrite) {
        forget_expired(store);
        store->stored = 0;
        store->rewrite_at = 2 * store->all.count + REWRITE_SLACK_TOKENS;
        write_bytes(&bytes, MAGIC, MAGIC_BYTES);
    }
    for (size_t i = store->stored; i < store->all.count; i++) {
        const spent_token *token = &store->all.items[i];
        write_bytes(&bytes, token->mac, NETCODE_MAC_BYTES);
        write_u64(&bytes, token->expires_unix_s);
        write_u64(&bytes, token->client_id);
        write_u32(&bytes, token->return_s);
    }
    bool written = rewrite ? real_disk_replace(store->directory, SPENT_TOKENS_FILE, bytes.data, bytes.size,
                                               FILE_MODE_PRIVATE, why)
                           : append_to_file(store, &bytes, why);
    writer_free(&bytes);
    if (written) {
        store->stored = store->all.count;
    } else {
        store->rewrite_at = 0;
    }
    return written;
}

static void store_collected(spent_tokens *store) {
    failure why = {0};
    bool was_failing = store->is_failing;
    bool written = write_out(store, &why) || (!was_failing && write_out(store, &why));
    if (written) {
        store->durable = store->collected;
    }
    pthread_mutex_lock(&store->lock);
    store->trouble = why;
    store->is_failing = !written;
    pthread_mutex_unlock(&store->lock);
    if (!written && !was_failing) {
        log_error("no client can join while the use of its token cannot be stored: %s", why.message);
    } else if (written && was_failing) {
        log_info("spent tokens are stored again, and clients can join");
    }
}

// Waits for more tokens, or briefly when a write has to be tried again. False once closing.
static bool collect(spent_tokens *store) {
    pthread_mutex_lock(&store->lock);
    if (store->added.count == 0 && !store->closing) {
        if (store->is_failing) {
            struct timespec until = {.tv_sec = (time_t)(clock_wall_ms() / 1000 + 1)};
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
        if (store->durable < store->collected) {
            store_collected(store);
        }
    }
    return NULL;
}

void spent_tokens_start(spent_tokens *store, bool (*visit)(void *context, const spent_token *token),
                        void *context) {
    for (size_t i = 0; i < store->all.count; i++) {
        const spent_token *token = &store->all.items[i];
        if (visit(context, token)) {
            lookup_set(&store->in_session, key_of_id(token->client_id), mac_prefix(token));
        }
    }
    ENSURE(pthread_create(&store->thread, NULL, keep_file, store) == 0);
    store->started = true;
}

void spent_tokens_add(spent_tokens *store, const spent_token *token) {
    pthread_mutex_lock(&store->lock);
    ARRAY_PUSH(store->added, *token);
    lookup_set(&store->in_session, key_of_id(token->client_id), mac_prefix(token));
    pthread_cond_signal(&store->changed);
    pthread_mutex_unlock(&store->lock);
}

void spent_tokens_end_session(spent_tokens *store, uint64_t client_id) {
    pthread_mutex_lock(&store->lock);
    lookup_remove(&store->in_session, key_of_id(client_id));
    pthread_mutex_unlock(&store->lock);
}

uint64_t spent_tokens_stored(const spent_tokens *store) {
    return store->durable;
}

bool spent_tokens_are_writable(spent_tokens *store, failure *why) {
    if (!store->is_failing) {
        return true;
    }
    pthread_mutex_lock(&store->lock);
    bool is_writable = !store->is_failing ||
                       refuse(why, FAILURE_SYSTEM, NULL, "no client can join: %s", store->trouble.message);
    pthread_mutex_unlock(&store->lock);
    return is_writable;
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
    lookup_free(&store->in_session);
    memory_free(store);
}
