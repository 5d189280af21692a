// One HTTP request, through libcurl, which also brings TLS for a server behind a reverse proxy.
#pragma once

#include "server/json/json.h"

enum {
    HTTP_ANSWER_MAX_BYTES = 256 << 20
};

typedef struct {
    const char *method, *url;
    const char *token; // or NULL
    const byte_writer *body;
    bool direct;            // ignore any proxy that the environment names
    double timeout_seconds; // 0 waits for as long as it takes
    // If set, it takes whole lines off the front of a successful answer as they arrive.
    void (*take_lines)(byte_writer *answer);
    const char *authorities; // a file of certificates to trust in place of the system's, or NULL
    bool has_effect;         // so once it has been sent, no answer is FAILURE_IN_DOUBT
} http_call;

// True when an answer came, whatever its status. Free `answer` either way.
bool http_exchange(const http_call *request, long *status, byte_writer *answer, failure *why);

// NULL unless it is an object, with a complaint for any status but 200.
json_document *http_read_answer(long status, const byte_writer *text, failure *why);
// The message of a refusal, or NULL.
const char *http_complaint(const json *answer);

// Appends `text` with everything escaped that is not plain in a URL.
void write_url_escaped(byte_writer *url, const char *text);
