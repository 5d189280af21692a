// Lines on standard error, from any thread. A message is always one line: control characters and
// invalid UTF-8 in it are escaped, so users' text may be passed as it is.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    LOG_MESSAGE_BYTES = 1024, // longer messages are cut
    // Each format string may log this many lines at once, and then one a second. The next line that it
    // does log says how many were left out.
    LOG_BURST_LINES = 20,
    LOG_ESCAPED_BYTES = 6 * LOG_MESSAGE_BYTES,
};

typedef enum {
    LOG_LEVEL_DEBUG,
    LOG_LEVEL_INFO,
    LOG_LEVEL_WARNING,
    LOG_LEVEL_ERROR,
} log_level;

typedef enum {
    LOG_FORM_TEXT,
    LOG_FORM_JSON, // one object a line: time, level, message
} log_form;

// Call it before any thread starts. The default is LOG_LEVEL_INFO as text.
void log_configure(log_level lowest, log_form form);

// From now on a thread of its own does the writing, so that a full pipe holds up nobody: lines that do
// not fit its queue are counted and dropped. log_stop_thread writes what is left.
void log_start_thread(void);
void log_stop_thread(void);

// `format` must be a string constant.
void log_line(log_level level, const char *format, ...) __attribute__((format(printf, 2, 3)));

#define log_debug(...) log_line(LOG_LEVEL_DEBUG, __VA_ARGS__)
#define log_info(...) log_line(LOG_LEVEL_INFO, __VA_ARGS__)
#define log_warning(...) log_line(LOG_LEVEL_WARNING, __VA_ARGS__)
#define log_error(...) log_line(LOG_LEVEL_ERROR, __VA_ARGS__)

// Escapes the first LOG_MESSAGE_BYTES - 1 bytes of `text` as a message would be.
void log_escape(const char *text, char escaped[LOG_ESCAPED_BYTES]);
