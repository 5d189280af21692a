// Each level has a format of its own, and so an allowance of its own: chatter cannot crowd out an error.
#include "server/serve/game_output.h"

#include "server/os/log.h"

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
