// Finds, checks and generates secrets. No message here ever quotes one.
#include "server/storage/secrets.h"

#include "common/base/memory.h"
#include "server/os/files.h"

#include <ctype.h>
#include <sodium.h>
#include <stdlib.h>

enum {
    SECRET_FILE_MAX_BYTES = 4096,
    GENERATED_BYTES = 32,
    GENERATED_DIGITS = 2 * GENERATED_BYTES,
};

typedef struct {
    const char *variable, *file, *expected;
    bool (*parse)(const char *text, size_t length, void *secret);
    size_t offset; // in `secrets`
} secret_kind;

static bool parse_admin_token(const char *text, size_t length, void *token) {
    if (length < ADMIN_TOKEN_MIN_LENGTH || length >= ADMIN_TOKEN_BYTES) {
        return false;
    }
    for (size_t i = 0; i < length; i++) {
        if (!isgraph((unsigned char)text[i])) {
            return false;
        }
    }
    memset(token, 0, ADMIN_TOKEN_BYTES);
    memcpy(token, text, length);
    return true;
}

static bool parse_private_key(const char *text, size_t length, void *key) {
    size_t size = 0;
    int status = length == GENERATED_DIGITS
                     ? sodium_hex2bin(key, PRIVATE_KEY_BYTES, text, length, NULL, &size, NULL)
                     : sodium_base642bin(key, PRIVATE_KEY_BYTES, text, length, NULL, &size, NULL,
                                         sodium_base64_VARIANT_ORIGINAL);
    return status == 0 && size == PRIVATE_KEY_BYTES;
}

#define TOKEN_FORM "16 to 256 visible ASCII characters", parse_admin_token

enum {
    PRIVATE_KEY = ROLE_COUNT
};

static const secret_kind KINDS[] = {
    [ROLE_ADMIN] = {ADMIN_TOKEN_VARIABLE, ADMIN_TOKEN_FILE, TOKEN_FORM, offsetof(secrets, admin_token)},
    [ROLE_READ] = {READ_TOKEN_VARIABLE, READ_TOKEN_FILE, TOKEN_FORM, offsetof(secrets, read_token)},
    [ROLE_MINT] = {MINT_TOKEN_VARIABLE, MINT_TOKEN_FILE, TOKEN_FORM, offsetof(secrets, mint_token)},
    [ROLE_METRICS] = {METRICS_TOKEN_VARIABLE, METRICS_TOKEN_FILE, TOKEN_FORM,
                      offsetof(secrets, metrics_token)},
    [PRIVATE_KEY] = {PRIVATE_KEY_VARIABLE, PRIVATE_KEY_FILE,
                     "32 bytes, as 64 hexadecimal digits or in base64", parse_private_key,
                     offsetof(secrets, private_key)},
};

static char *place_in(secrets *all, size_t kind) {
    return (char *)all + KINDS[kind].offset;
}

static const char *source_of(const secret_kind *kind) {
    const char *value = getenv(kind->variable);
    return value && *value ? kind->variable : kind->file;
}

static bool parse_secret(const secret_kind *kind, const char *source, const char *text, void *secret,
                         failure *why) {
    while (isspace((unsigned char)*text)) {
        text++;
    }
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1])) {
        length--;
    }
    return kind->parse(text, length, secret) ||
           refuse(why, FAILURE_INVALID, NULL, "%s must hold %s", source, kind->expected);
}

static bool read_secret(const secret_kind *kind, const char *directory, void *secret, failure *why) {
    const char *value = getenv(kind->variable);
    if (value && *value) {
        return parse_secret(kind, kind->variable, value, secret, why);
    }
    if (!directory) {
        return refuse(why, FAILURE_NOT_FOUND, NULL, "%s is not set", kind->variable);
    }
    char path[PATH_BYTES];
    byte_writer contents = {0};
    bool found = path_join(path, directory, kind->file, why) &&
                 file_read(path, SECRET_FILE_MAX_BYTES, &contents, why) &&
                 parse_secret(kind, path, (const char *)contents.data, secret, why);
    writer_free(&contents);
    if (!found && why && why->code == FAILURE_NOT_FOUND) {
        return refuse(why, FAILURE_NOT_FOUND, NULL,
                      "there is no %s and %s is not set; a server makes that file when it first starts", path,
                      kind->variable);
    }
    return found;
}

bool secrets_read_token(admin_role role, const char *directory, char token[ADMIN_TOKEN_BYTES], failure *why) {
    return read_secret(&KINDS[role], directory, token, why);
}

bool secrets_read_private_key(const char *directory, uint8_t key[PRIVATE_KEY_BYTES], failure *why) {
    return read_secret(&KINDS[PRIVATE_KEY], directory, key, why);
}

bool secrets_check(const char *directory, failure *why) {
    secrets found = {0};
    for (size_t kind = 0; kind < COUNT_OF(KINDS); kind++) {
        if (!read_secret(&KINDS[kind], directory, place_in(&found, kind), why) &&
            why->code != FAILURE_NOT_FOUND) {
            return false;
        }
        for (size_t other = 0; kind != PRIVATE_KEY && other < kind; other++) {
            if (*place_in(&found, kind) && strcmp(place_in(&found, kind), place_in(&found, other)) == 0) {
                return refuse(why, FAILURE_INVALID, NULL,
                              "%s and %s hold the same token; each role needs its own",
                              source_of(&KINDS[other]), source_of(&KINDS[kind]));
            }
        }
    }
    return true;
}

static bool obtain_secret(const secret_kind *kind, const real_disk *directory, void *secret, failure *why) {
    if (read_secret(kind, directory->prefix, secret, why)) {
        return true;
    }
    if (why->code != FAILURE_NOT_FOUND) {
        return false;
    }
    uint8_t random[GENERATED_BYTES];
    randombytes_buf(random, sizeof random);
    char line[GENERATED_DIGITS + 1];
    sodium_bin2hex(line, sizeof line, random, sizeof random);
    line[GENERATED_DIGITS] = '\n';
    return real_disk_replace(directory, kind->file, line, sizeof line, FILE_MODE_PRIVATE, why) &&
           kind->parse(line, GENERATED_DIGITS, secret);
}

bool secrets_obtain(const real_disk *directory, secrets *found, failure *why) {
    if (sodium_init() < 0) {
        return refuse(why, FAILURE_SYSTEM, NULL, "libsodium could not start");
    }
    for (size_t kind = 0; kind < COUNT_OF(KINDS); kind++) {
        if (!obtain_secret(&KINDS[kind], directory, place_in(found, kind), why)) {
            return false;
        }
    }
    return true;
}
