// Dumps and summaries.
#include "server/cli/world_report.h"

#include "server/config/entity_json.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    DUMP_PIECE_BYTES = 1 << 20
};

static bool dumps_to_standard_output(const cli_call *call) {
    return cli_given(call, "--dump") && strcmp(cli_text(call, "--dump"), "-") == 0;
}

bool dump_open(const cli_call *call, output_file *dump, failure *why) {
    if (dumps_to_standard_output(call) && cli_wants_json(call)) {
        return refuse(why, FAILURE_INVALID, "--dump", "--dump and --json cannot both have standard output");
    }
    return !cli_given(call, "--dump") ||
           output_open(dump, cli_text(call, "--dump"), OUTPUT_WHEN_FINISHED, why);
}

static bool write_entities(output_file *dump, const world *sim, failure *why) {
    u64_array ids = {0};
    world_list_entities(sim, 0, ENTITIES_MAX, &ids);
    json_writer out = {0};
    bool written = true;
    for (size_t i = 0; written && i < ids.count; i++) {
        entity_report record;
        (void)entity_record_take(sim, ids.items[i], &record);
        json_put_entity(&out, NULL, &record);
        entity_record_free(&record);
        json_end_line(&out);
        if (out.bytes.size >= DUMP_PIECE_BYTES || i + 1 == ids.count) {
            written = output_write(dump, out.bytes.data, out.bytes.size, why);
            json_writer_clear(&out);
        }
    }
    json_writer_free(&out);
    ARRAY_FREE(ids);
    return written;
}

bool dump_finish(const cli_call *call, output_file *dump, const world *sim, failure *why) {
    return !cli_given(call, "--dump") || output_finish(dump, sim && write_entities(dump, sim, why), why) ||
           !sim;
}

static double ms_per_tick(uint64_t ticks, uint64_t step_ns) {
    return ticks ? (double)step_ns / (double)ticks / 1e6 : 0;
}

void json_put_outcome(json_writer *out, const world *sim, uint64_t ticks, uint64_t step_ns) {
    json_put_unsigned(out, "tick", world_tick(sim));
    json_put_unsigned(out, "entities", world_entity_count(sim));
    json_put_hash(out, "hash", world_hash(sim));
    json_put_float(out, "ms_per_tick", (float)ms_per_tick(ticks, step_ns));
    json_put_text(out, "kernels", world_kernel_name(sim));
}

void print_outcome(const cli_call *call, const char *lead, const world *sim, uint64_t ticks,
                   uint64_t step_ns) {
    (void)fprintf(dumps_to_standard_output(call) ? stderr : stdout,
                  "%s: tick %" PRIu64 ", %zu entities, hash %016" PRIx64 ", %.3f ms a tick (%s)\n", lead,
                  world_tick(sim), world_entity_count(sim), world_hash(sim), ms_per_tick(ticks, step_ns),
                  world_kernel_name(sim));
}
