// Formats, limits and writes log lines.
#include "server/os/log.h"

#include "common/base/memory.h"
#include "common/base/utf8.h"
#include "server/json/json_writer.h"
#include "server/os/clock.h"
#include "server/os/files.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum {
    SITES_MAX = 256,
    QUEUE_MAX_BYTES = 1 << 20,
    LINE_BYTES = LOG_ESCAPED_BYTES + 256,
    STOP_WAIT_SECONDS = 2,
};

static const uint64_t REFILL_NS = 1000000000;
static const char *const LEVEL_NAMES[] = {"debug", "info", "warning", "error"};

// The allowance of one format string.
typedef struct {
    const char *format;
    uint64_t full_at_ns; // when it will have its whole burst again
    uint64_t left_out;
} log_site;

// A process has one standard error, so this is the one piece of global state.
static struct {
    log_level lowest;
    log_form form;
    pthread_mutex_t lock;
    pthread_cond_t queued;
    log_site sites[SITES_MAX];
    pthread_t writer;
    bool has_writer, stopping;
    byte_writer queue;
} logger = {.lowest = LOG_LEVEL_INFO, .lock = PTHREAD_MUTEX_INITIALIZER, .queued = PTHREAD_COND_INITIALIZER};

void log_configure(log_level lowest, log_form form) {
    logger.lowest = lowest;
    logger.form = form;
}

static uint32_t code_point(const uint8_t *character, size_t length) {
    uint32_t code = length == 1 ? character[0] : character[0] & (0x7fu >> length);
    for (size_t i = 1; i < length; i++) {
        code = code << 6 | (character[i] & 0x3f);
    }
    return code;
}

// Controls, line separators, and the marks that reorder text on a screen.
static bool disturbs_a_terminal(uint32_t code) {
    return code < 0x20 || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

// Returns the end of what it wrote, which has no terminator.
static char *escape(char *to, const char *text, size_t size) {
    const uint8_t *bytes = (const uint8_t *)text;
    for (size_t at = 0; at < size;) {
        size_t length = utf8_character_bytes(text + at, size - at);
        uint32_t code = length ? code_point(bytes + at, length) : 0xfffd;
        if (length == 0 || disturbs_a_terminal(code)) {
            to += snprintf(to, sizeof "\\u0000", "\\u%04x", code & 0xffff);
        } else {
            to = mempcpy(to, bytes + at, length);
        }
        at += length ? length : 1;
    }
    return to;
}

void log_escape(const char *text, char escaped[LOG_ESCAPED_BYTES]) {
    *escape(escaped, text, strnlen(text, LOG_MESSAGE_BYTES - 1)) = '\0';
}

// It allocates nothing. The escapes that protect a terminal mean the same characters in a JSON string.
static size_t format_line(char line[LINE_BYTES], log_level level, const char *message, uint64_t left_out) {
    char time_text[TIME_TEXT_BYTES];
    format_time((int64_t)clock_wall_ms(), time_text);
    size_t length = 0;
    char plain[LINE_BYTES];
    if (logger.form == LOG_FORM_JSON) {
        json_writer out = {writer_over(plain, sizeof plain)};
        json_begin_object(&out, NULL);
        json_put_text(&out, "time", time_text);
        json_put_text(&out, "level", LEVEL_NAMES[level]);
        json_put_text(&out, "message", message);
        if (left_out > 0) {
            json_put_unsigned(&out, "left_out", left_out);
        }
        json_end_object(&out);
        length = out.bytes.size;
    } else {
        length = (size_t)snprintf(plain, sizeof plain, "%s %-7s %s", time_text, LEVEL_NAMES[level], message);
        if (left_out > 0) {
            length += (size_t)snprintf(plain + length, sizeof plain - length,
                                       " (%" PRIu64 " like this were left out)", left_out);
        }
    }
    char *end = escape(line, plain, length);
    *end++ = '\n';
    return (size_t)(end - line);
}

// Once the table is full, further formats share its last entry.
static log_site *find_site(const char *format) {
    log_site *site = logger.sites;
    while (site < &logger.sites[SITES_MAX - 1] && site->format && site->format != format) {
        site++;
    }
    site->format = format;
    return site;
}

static bool take_allowance(log_site *site) {
    uint64_t now_ns = clock_now_ns();
    uint64_t full_at_ns = (site->full_at_ns > now_ns ? site->full_at_ns : now_ns) + REFILL_NS;
    if (full_at_ns - now_ns > LOG_BURST_LINES * REFILL_NS) {
        return false;
    }
    site->full_at_ns = full_at_ns;
    return true;
}

void log_line(log_level level, const char *format, ...) {
    if (level < logger.lowest) {
        return;
    }
    pthread_mutex_lock(&logger.lock);
    log_site *site = find_site(format);
    if (logger.queue.size >= QUEUE_MAX_BYTES || !take_allowance(site)) {
        site->left_out++;
    } else {
        char message[LOG_MESSAGE_BYTES];
        va_list arguments;
        va_start(arguments, format);
        (void)vsnprintf(message, sizeof message, format, arguments);
        va_end(arguments);
        char line[LINE_BYTES];
        size_t size = format_line(line, level, message, site->left_out);
        site->left_out = 0;
        if (logger.has_writer) {
            write_bytes(&logger.queue, line, size);
            pthread_cond_signal(&logger.queued);
        } else {
            (void)file_write_all(STDERR_FILENO, line, size);
        }
    }
    pthread_mutex_unlock(&logger.lock);
}

static void *write_queued_lines(void *unused) {
    pthread_mutex_lock(&logger.lock);
    while (logger.queue.size > 0 || !logger.stopping) {
        if (logger.queue.size == 0) {
            pthread_cond_wait(&logger.queued, &logger.lock);
            continue;
        }
        byte_writer lines = logger.queue;
        logger.queue = (byte_writer){0};
        pthread_mutex_unlock(&logger.lock);
        (void)file_write_all(STDERR_FILENO, lines.data, lines.size);
        writer_free(&lines);
        pthread_mutex_lock(&logger.lock);
    }
    logger.has_writer = false;
    pthread_mutex_unlock(&logger.lock);
    return unused;
}

void log_start_thread(void) {
    pthread_mutex_lock(&logger.lock);
    logger.stopping = false;
    logger.has_writer = pthread_create(&logger.writer, NULL, write_queued_lines, NULL) == 0;
    pthread_mutex_unlock(&logger.lock);
}

void log_stop_thread(void) {
    pthread_mutex_lock(&logger.lock);
    bool running = logger.has_writer;
    logger.stopping = true;
    pthread_cond_signal(&logger.queued);
    pthread_mutex_unlock(&logger.lock);
    // A reader that has stopped reading must not keep the process from ending.
    struct timespec until = {.tv_sec = (time_t)(clock_wall_ms() / 1000 + STOP_WAIT_SECONDS)};
    if (running && pthread_timedjoin_np(logger.writer, NULL, &until) != 0) {
        pthread_detach(logger.writer);
    }
}
