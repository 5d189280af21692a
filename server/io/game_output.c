// Each level has a format of its own, and so an allowance of its own: chatter cannot crowd out an error.
#include "server/io/game_output.h"

#include "server/config/game_json.h"
#include "server/io/log.h"

void game_log_line(const game_output *line) {
    switch (line->level) {
    case FAR_LOG_DEBUG:
        log_debug("game detail: %s", line->data);
        break;
    case FAR_LOG_INFO:
        log_info("game: %s", line->data);
        break;
    case FAR_LOG_WARNING:
        log_warning("game warning: %s", line->data);
        break;
    default:
        log_error("game error: %s", line->data);
    }
}

void game_feed_report(event_feed *feed, uint64_t tick, const game_output *report) {
    json_writer out = {0};
    json_put_report(&out, tick, report);
    event_feed_add(feed, report->number, json_writer_text(&out));
    json_writer_free(&out);
}
