// What a game says to its operator: log lines at once, and reports once the disk has what caused them.
#include "server/host/host_state.h"

static void hold_report(host *server, const game_output *report) {
    size_t bytes = sizeof(held_report) + report->size;
    if (server->options.report_durable && server->report_bytes + bytes <= HOST_HELD_REPORTS_MAX_BYTES) {
        server->report_bytes += bytes;
        ARRAY_PUSH(server->reports,
                   (held_report){world_tick(server->sim), *report, memory_copy_text(report->data)});
    }
}

void reports_collect(host *server) {
    size_t count = 0;
    const game_output *outputs = world_game_outputs(server->sim, &count);
    for (size_t i = 0; i < count; i++) {
        if (outputs[i].type == GAME_OUTPUT_REPORT) {
            hold_report(server, &outputs[i]);
        } else if (outputs[i].type == GAME_OUTPUT_LOG && server->options.game_logged) {
            server->options.game_logged(server->options.network.context, &outputs[i]);
        }
    }
}

// One sync at a time covers all that came before it. While the disk fails, they wait for it to recover.
void reports_ask_for_sync(host *server) {
    if (!server->reports_syncing && server->reports.count &&
        journal_sync(server->log, REPORTS_TICKET, NULL)) {
        server->reports_syncing = server->reports.count;
    }
}

void reports_release(host *server, size_t count, bool durable) {
    held_report *reports = server->reports.items;
    for (size_t i = 0; i < count; i++) {
        reports[i].report.data = reports[i].data;
        if (durable) {
            server->options.report_durable(server->options.network.context, reports[i].tick,
                                           &reports[i].report);
        }
        server->report_bytes -= sizeof(held_report) + reports[i].report.size;
        memory_free(reports[i].data);
    }
    server->reports.count -= count;
    server->reports_syncing = 0;
    if (count > 0) {
        memmove(reports, reports + count, server->reports.count * sizeof *reports);
    }
}
