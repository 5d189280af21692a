// Makes HTTP requests.
#include "server/cli/ctl/ctl_http.h"

#include <ctype.h>
#include <curl/curl.h>
#include <stdio.h>

enum {
    CONNECT_TIMEOUT_SECONDS = 10
};

void write_url_escaped(byte_writer *url, const char *text) {
    for (const uint8_t *at = (const uint8_t *)text; *at; at++) {
        char escape[4];
        if (isalnum(*at) || strchr("-._,", *at)) {
            write_u8(url, *at);
        } else {
            write_bytes(url, escape, (size_t)snprintf(escape, sizeof escape, "%%%02X", *at));
        }
    }
}

typedef struct {
    CURL *handle;
    const http_call *request;
    byte_writer *answer;
} reception;

static size_t receive(char *data, size_t size, size_t count, void *context) {
    const reception *into = context;
    byte_writer *answer = into->answer;
    if (answer->size + size * count > HTTP_ANSWER_MAX_BYTES) {
        return 0;
    }
    write_bytes(answer, data, size * count);
    long status = 0;
    (void)curl_easy_getinfo(into->handle, CURLINFO_RESPONSE_CODE, &status);
    if (into->request->take_lines && status == 200) {
        into->request->take_lines(answer);
    }
    return size * count;
}

static void configure(CURL *handle, const http_call *request, struct curl_slist *headers) {
    (void)curl_easy_setopt(handle, CURLOPT_URL, request->url);
#if LIBCURL_VERSION_NUM >= 0x075500
    (void)curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
#else
    (void)curl_easy_setopt(handle, CURLOPT_PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS));
#endif
    (void)curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, request->method);
    (void)curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers);
    (void)curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_SECONDS);
    (void)curl_easy_setopt(handle, CURLOPT_TIMEOUT_MS, (long)(request->timeout_seconds * 1000));
    if (request->direct) {
        (void)curl_easy_setopt(handle, CURLOPT_NOPROXY, "*");
    }
    if (request->authorities) {
        (void)curl_easy_setopt(handle, CURLOPT_CAINFO, request->authorities);
        (void)curl_easy_setopt(handle, CURLOPT_CAPATH, NULL);
    }
    if (request->token) {
        (void)curl_easy_setopt(handle, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        (void)curl_easy_setopt(handle, CURLOPT_XOAUTH2_BEARER, request->token);
    }
    if (request->method[0] == 'P') {
        (void)curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE, (long)request->body->size);
        (void)curl_easy_setopt(handle, CURLOPT_POSTFIELDS,
                               request->body->size ? (const char *)request->body->data : "");
    }
}

bool http_exchange(const http_call *request, long *status, byte_writer *answer, failure *why) {
    CURL *handle = curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK ? curl_easy_init() : NULL;
    if (!handle) {
        return refuse(why, FAILURE_SYSTEM, NULL, "cannot start libcurl");
    }
    char cause[CURL_ERROR_SIZE] = "";
    struct curl_slist *headers = curl_slist_append(NULL, "Content-Type: application/json");
    configure(handle, request, headers);
    (void)curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, cause);
    (void)curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, receive);
    reception into = {handle, request, answer};
    (void)curl_easy_setopt(handle, CURLOPT_WRITEDATA, &into);
    CURLcode result = curl_easy_perform(handle);
    (void)curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, status);
    long sent_bytes = 0;
    (void)curl_easy_getinfo(handle, CURLINFO_REQUEST_SIZE, &sent_bytes);
    curl_easy_cleanup(handle);
    curl_slist_free_all(headers);
    curl_global_cleanup();
    if (result == CURLE_SSL_CACERT_BADFILE && request->authorities) {
        return refuse(why, FAILURE_INVALID, "--cacert", "--cacert: cannot read PEM certificates from %.200s",
                      request->authorities);
    }
    // A proxy answers 502 or 504 when it has had no answer itself.
    bool is_unanswered = result != CURLE_OK || *status == 502 || *status == 504;
    if (request->has_effect && sent_bytes > 0 && is_unanswered) {
        return refuse(why, FAILURE_IN_DOUBT, NULL, "no answer from %.200s, which may still have done it: %s",
                      request->url, result == CURLE_OK ? "a proxy gave up" : curl_easy_strerror(result));
    }
    bool bad_url = result == CURLE_URL_MALFORMAT || result == CURLE_UNSUPPORTED_PROTOCOL;
    bool followed_long_enough = request->take_lines && result == CURLE_OPERATION_TIMEDOUT && *status == 200;
    return result == CURLE_OK || followed_long_enough ||
           refuse(why, bad_url ? FAILURE_INVALID : FAILURE_SYSTEM, NULL, "no answer from %.200s: %s",
                  request->url, cause[0] ? cause : curl_easy_strerror(result));
}

const char *http_complaint(const json *answer) {
    return json_text(json_get(json_get(answer, "error"), "message"));
}

json_document *http_read_answer(long status, const byte_writer *text, failure *why) {
    json_limits limits = {HTTP_ANSWER_MAX_BYTES, HTTP_ANSWER_MAX_BYTES};
    json_document *document = json_parse(text->data, text->size, limits, NULL, NULL);
    if (document && json_type_of(json_root(document)) == JSON_OBJECT &&
        (status == 200 || http_complaint(json_root(document)))) {
        return document;
    }
    json_free(document);
    (void)refuse(why, FAILURE_SYSTEM, NULL, "the answer (HTTP status %ld) is not from a Farfield server",
                 status);
    return NULL;
}
