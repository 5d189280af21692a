// Calls the Agones sidecar, and calls again when it does not answer.
#include "server/serve/agones.h"

#include "common/base/bytes.h"
#include "common/base/ensure.h"
#include "common/base/memory.h"
#include "server/json/json_writer.h"
#include "server/os/clock.h"
#include "server/os/log.h"

#include <curl/curl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    CALL_TIMEOUT_MS = 2000,
    RETRY_MS = 250,
    HEALTH_INTERVAL_MS = 500, // half of the shortest period that a GameServer can ask for
    REFUSED_RETRY_MS = 30000,
    SHUTDOWN_LIMIT_MS = 5000,
    NO_INTERRUPT = -1,
};

// Something that Agones is told only when it changes, since each call is a write to Kubernetes.
typedef struct {
    const char *method, *path;
    const char *name;  // for the log
    char accepted[64]; // the last body that was
    uint64_t retry_ms; // 0 unless the last was refused
} standing_report;

struct agones {
    uint16_t port;
    CURLM *connections;
    struct curl_slist *headers;
    byte_writer answer;
    bool is_ready;
    standing_report players, disk;

    pthread_t thread;
    int stop; // an eventfd
    agones_status (*get_status)(void *context);
    void *context;
};

agones *agones_create(uint16_t port) {
    ENSURE(curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK);
    agones *sidecar = memory_zeroed(1, sizeof *sidecar);
    sidecar->port = port;
    sidecar->players = (standing_report){"PATCH", "/v1beta1/counters/players",
                                         "the counter \"players\", which the GameServer must declare"};
    sidecar->disk = (standing_report){"PUT", "/metadata/label", "the label \"disk\""};
    sidecar->connections = curl_multi_init();
    sidecar->headers = curl_slist_append(NULL, "Content-Type: application/json");
    sidecar->stop = eventfd(0, EFD_CLOEXEC);
    ENSURE(sidecar->connections && sidecar->headers && sidecar->stop >= 0);
    return sidecar;
}

void agones_destroy(agones *sidecar) {
    (void)curl_multi_cleanup(sidecar->connections);
    curl_slist_free_all(sidecar->headers);
    curl_global_cleanup();
    (void)close(sidecar->stop);
    writer_free(&sidecar->answer);
    memory_free(sidecar);
}

static uint64_t now_ms(void) {
    return clock_now_ns() / 1000000;
}

// True as soon as `interrupt` is readable.
static bool is_interrupted_within(int interrupt, int wait_ms) {
    return poll(&(struct pollfd){.fd = interrupt, .events = POLLIN}, 1, wait_ms) > 0;
}

static size_t keep_answer(char *data, size_t size, size_t count, void *context) {
    byte_writer *answer = context;
    if (answer->size + size * count > AGONES_ANSWER_MAX_BYTES) {
        return 0;
    }
    write_bytes(answer, data, size * count);
    return size * count;
}

static CURL *prepare_call(agones *sidecar, const char *method, const char *path, const char *body) {
    CURL *handle = curl_easy_init();
    ENSURE(handle);
    char url[64];
    (void)snprintf(url, sizeof url, "http://127.0.0.1:%u%s", sidecar->port, path);
    (void)curl_easy_setopt(handle, CURLOPT_URL, url);
    (void)curl_easy_setopt(handle, CURLOPT_PROXY, ""); // whatever the environment says
    (void)curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    (void)curl_easy_setopt(handle, CURLOPT_TIMEOUT_MS, (long)CALL_TIMEOUT_MS);
    (void)curl_easy_setopt(handle, CURLOPT_HTTPHEADER, sidecar->headers);
    (void)curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, keep_answer);
    (void)curl_easy_setopt(handle, CURLOPT_WRITEDATA, &sidecar->answer);
    (void)curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, method);
    if (body) {
        (void)curl_easy_setopt(handle, CURLOPT_POSTFIELDS, body);
    }
    return handle;
}

static CURLcode finish_call(CURLM *connections, int interrupt) {
    struct curl_waitfd also = {.fd = interrupt, .events = CURL_WAIT_POLLIN};
    int running = 0;
    while (curl_multi_perform(connections, &running) == CURLM_OK && running && !also.revents) {
        (void)curl_multi_poll(connections, &also, interrupt != NO_INTERRUPT, CALL_TIMEOUT_MS, NULL);
    }
    int left = 0;
    const CURLMsg *done = curl_multi_info_read(connections, &left);
    return done ? done->data.result : CURLE_ABORTED_BY_CALLBACK;
}

static bool call(agones *sidecar, const char *method, const char *path, const char *body, int interrupt,
                 failure *why) {
    sidecar->answer.size = 0;
    CURL *handle = prepare_call(sidecar, method, path, body);
    ENSURE(curl_multi_add_handle(sidecar->connections, handle) == CURLM_OK);
    CURLcode result = finish_call(sidecar->connections, interrupt);
    long status = 0;
    (void)curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
    (void)curl_multi_remove_handle(sidecar->connections, handle);
    curl_easy_cleanup(handle);
    if (result == CURLE_WRITE_ERROR) {
        return refuse(why, FAILURE_TOO_LARGE, NULL, "%s gave more than %d bytes", path,
                      AGONES_ANSWER_MAX_BYTES);
    }
    if (result != CURLE_OK) {
        return refuse(why, FAILURE_SYSTEM, NULL, "no answer to %s: %s", path, curl_easy_strerror(result));
    }
    return status == 200 || refuse(why, FAILURE_SYSTEM, NULL, "%s gave status %ld", path, status);
}

agones_outcome agones_await(agones *sidecar, uint32_t limit_seconds, int interrupt, agones_need need,
                            net_address *assigned, failure *why) {
    uint64_t until_ms = now_ms() + 1000 * (uint64_t)limit_seconds;
    failure cause;
    failure logged = {0};
    while (!call(sidecar, "GET", "/gameserver", NULL, interrupt, &cause) ||
           !agones_read_address(sidecar->answer.data, sidecar->answer.size, need, assigned, &cause)) {
        if (cause.code != FAILURE_SYSTEM && cause.code != FAILURE_NOT_FOUND) {
            refuse(why, FAILURE_SYSTEM, NULL, "cannot use the answer of Agones on 127.0.0.1:%u: %s",
                   sidecar->port, cause.message);
            return AGONES_FAILED;
        }
        if (is_interrupted_within(interrupt, RETRY_MS)) {
            return AGONES_INTERRUPTED;
        }
        if (strcmp(cause.message, logged.message) != 0) {
            log_info("waiting for Agones on 127.0.0.1:%u: %s", sidecar->port, cause.message);
            logged = cause;
        }
        if (now_ms() >= until_ms) {
            refuse(why, FAILURE_SYSTEM, NULL,
                   "gave up on Agones on 127.0.0.1:%u, which " AGONES_PORT_VARIABLE " names, after %u s: %s",
                   sidecar->port, limit_seconds, cause.message);
            return AGONES_FAILED;
        }
    }
    return AGONES_ANSWERED;
}

static void keep_told(agones *sidecar, standing_report *report, const char *body) {
    if (strcmp(body, report->accepted) == 0 || now_ms() < report->retry_ms) {
        return;
    }
    failure why;
    if (call(sidecar, report->method, report->path, body, sidecar->stop, &why)) {
        (void)snprintf(report->accepted, sizeof report->accepted, "%s", body);
        report->retry_ms = 0;
        return;
    }
    if (report->retry_ms == 0 && !is_interrupted_within(sidecar->stop, 0)) {
        log_warning("Agones did not take %s: %s", report->name, why.message);
    }
    report->accepted[0] = '\0';
    report->retry_ms = now_ms() + (report->retry_ms ? REFUSED_RETRY_MS : 0);
}

static void report_details(agones *sidecar, const agones_status *status) {
    json_writer body = {0};
    json_begin_object(&body, NULL);
    json_put_text(&body, "key", "disk");
    json_put_text(&body, "value", status->disk_works ? "ok" : "failing");
    json_end_object(&body);
    keep_told(sidecar, &sidecar->disk, json_writer_text(&body));
    json_writer_clear(&body);
    // Agones takes its 64-bit numbers as strings, as we write ids. It refuses a count above the capacity,
    // which a restart with a lower max_clients can bring about.
    json_begin_object(&body, NULL);
    json_put_id(&body, "count",
                status->players < status->max_players ? status->players : status->max_players);
    json_put_id(&body, "capacity", status->max_players);
    json_end_object(&body);
    keep_told(sidecar, &sidecar->players, json_writer_text(&body));
    json_writer_free(&body);
}

// Ready is never said again, because that would hand an allocated server to a second match.
static bool report_health(agones *sidecar, failure *why) {
    if (!sidecar->is_ready) {
        if (!call(sidecar, "POST", "/ready", "{}", sidecar->stop, why)) {
            return false;
        }
        sidecar->is_ready = true;
        log_info("told Agones that the server is ready");
    }
    return call(sidecar, "POST", "/health", "{}", sidecar->stop, why);
}

static bool report(agones *sidecar, failure *why) {
    agones_status status = sidecar->get_status(sidecar->context);
    *why = status.trouble;
    if (status.is_healthy && !report_health(sidecar, why)) {
        // A sidecar that has restarted may have lost what it had not passed on.
        sidecar->players.accepted[0] = sidecar->disk.accepted[0] = '\0';
        return false;
    }
    if (sidecar->is_ready) {
        report_details(sidecar, &status);
    }
    return status.is_healthy;
}

static void *run_reports(void *context) {
    agones *sidecar = context;
    (void)pthread_setname_np(pthread_self(), "agones");
    bool was_heard = true;
    do {
        failure why;
        bool heard = report(sidecar, &why);
        if (heard && !was_heard) {
            log_info("Agones gets health reports again");
        } else if (!heard && was_heard && !is_interrupted_within(sidecar->stop, 0)) {
            log_warning("Agones gets no health reports: %s", why.message);
        }
        was_heard = heard;
    } while (!is_interrupted_within(sidecar->stop, HEALTH_INTERVAL_MS));
    return NULL;
}

void agones_start_reporting(agones *sidecar, agones_status (*get_status)(void *context), void *context) {
    sidecar->get_status = get_status;
    sidecar->context = context;
    ENSURE(pthread_create(&sidecar->thread, NULL, run_reports, sidecar) == 0);
}

void agones_stop_reporting(agones *sidecar) {
    ENSURE(eventfd_write(sidecar->stop, 1) == 0 && pthread_join(sidecar->thread, NULL) == 0);
}

void agones_report_shutdown(agones *sidecar) {
    uint64_t until_ms = sidecar->is_ready ? now_ms() + SHUTDOWN_LIMIT_MS : 0;
    failure why;
    while (!call(sidecar, "POST", "/shutdown", "{}", NO_INTERRUPT, &why)) {
        if (now_ms() >= until_ms) {
            log_warning("could not tell Agones of the shutdown: %s", why.message);
            return;
        }
        (void)is_interrupted_within(NO_INTERRUPT, RETRY_MS);
    }
    log_info("told Agones of the shutdown");
}
