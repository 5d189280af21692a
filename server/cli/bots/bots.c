// farfield bots: real clients over real UDP, and a summary of how they fared.
#include "server/cli/bots/bot_swarm.h"
#include "server/cli/commands.h"
#include "server/sim/command.h"

#include <inttypes.h>
#include <sodium.h>
#include <stdio.h>

typedef struct {
    size_t count, connected, playing; // `playing` were still connected at the end
    size_t predicting;                // at any time
    size_t reasons[FAR_REASON_OTHER_TERRAIN + 1];
    const char *texts[FAR_REASON_OTHER_TERRAIN + 1];
    uint64_t snapshots, received_bytes, sent_bytes, entity_updates, inputs_missed, corrections;
    double seconds, connect_ms;
    double round_trip_ms, loss, entities; // means over those playing
    double staleness_ms, staleness_max_ms;
} summary;

static summary summarise(const bot_result *results, size_t count, uint64_t elapsed_ns) {
    summary total = {.count = count, .seconds = (double)elapsed_ns * 1e-9};
    uint64_t surveyed = 0;
    for (const bot_result *one = results; one < results + count; one++) {
        total.connected += one->connected;
        total.playing += one->connected && one->reason == FAR_REASON_NONE;
        far_reason reason = (size_t)one->reason < COUNT_OF(total.reasons) ? one->reason : FAR_REASON_CLOSED;
        total.reasons[reason]++;
        total.texts[reason] = one->text;
        total.snapshots += one->stats.snapshots;
        total.received_bytes += one->stats.received_bytes;
        total.sent_bytes += one->stats.sent_bytes;
        total.entity_updates += one->stats.entity_updates;
        total.inputs_missed += one->stats.inputs_missed;
        total.corrections += one->stats.corrections;
        total.predicting += one->stats.ticks_predicted > 0;
        total.round_trip_ms += (double)one->stats.round_trip_ms;
        total.loss += (double)one->stats.loss;
        total.entities += (double)one->entities;
        surveyed += one->staleness_count;
        total.staleness_ms += one->staleness_sum_ms;
        total.staleness_max_ms =
            one->staleness_max_ms > total.staleness_max_ms ? one->staleness_max_ms : total.staleness_max_ms;
        double connect_ms = (double)one->connect_ns * 1e-6;
        total.connect_ms = connect_ms > total.connect_ms ? connect_ms : total.connect_ms;
    }
    total.staleness_ms /= (double)(surveyed > 0 ? surveyed : 1);
    if (total.playing > 0) {
        total.round_trip_ms /= (double)total.playing;
        total.loss /= (double)total.playing;
        total.entities /= (double)total.playing;
    }
    return total;
}

static double per_bot_second(const summary *total, uint64_t amount) {
    return (double)amount / (total->seconds * (double)(total->connected > 0 ? total->connected : 1));
}

static void print_json(const summary *total) {
    json_writer out = {0};
    json_begin_object(&out, NULL);
    json_put_unsigned(&out, "bots", total->count);
    json_put_unsigned(&out, "connected", total->connected);
    json_put_unsigned(&out, "snapshots", total->snapshots);
    json_put_unsigned(&out, "bytes", total->received_bytes);
    json_put_unsigned(&out, "bytes_sent", total->sent_bytes);
    json_put_unsigned(&out, "entity_updates", total->entity_updates);
    json_put_unsigned(&out, "corrections", total->corrections);
    json_put_unsigned(&out, "predicting", total->predicting);
    json_put_unsigned(&out, "inputs_missed", total->inputs_missed);
    json_put_float(&out, "seconds", (float)total->seconds);
    json_put_float(&out, "connect_ms", (float)total->connect_ms);
    json_put_float(&out, "round_trip_ms", (float)total->round_trip_ms);
    json_put_float(&out, "loss", (float)total->loss);
    json_put_float(&out, "bytes_per_second", (float)per_bot_second(total, total->received_bytes));
    json_put_float(&out, "bytes_sent_per_second", (float)per_bot_second(total, total->sent_bytes));
    json_put_float(&out, "staleness_ms", (float)total->staleness_ms);
    json_put_float(&out, "staleness_max_ms", (float)total->staleness_max_ms);
    json_put_float(&out, "entities_in_view", (float)total->entities);
    json_begin_object(&out, "disconnections");
    for (size_t reason = 1; reason < COUNT_OF(total->reasons); reason++) {
        if (total->reasons[reason] > 0) {
            json_put_unsigned(&out, far_reason_name((far_reason)reason), total->reasons[reason]);
        }
    }
    json_end_object(&out);
    json_end_object(&out);
    cli_print_json(&out);
}

static void print_text(const summary *total) {
    (void)printf("%zu of %zu bots connected, the last after %.0f ms, and ran for %.1f s\n", total->connected,
                 total->count, total->connect_ms, total->seconds);
    (void)printf("%" PRIu64 " snapshots, %" PRIu64 " entity updates, %" PRIu64 " inputs missed\n",
                 total->snapshots, total->entity_updates, total->inputs_missed);
    (void)printf("%zu predicted, with %" PRIu64 " corrections\n", total->predicting, total->corrections);
    (void)printf(
        "each bot: %.0f bytes/s in, %.0f out, round trip %.1f ms, loss %.1f%%, %.0f entities in view\n",
        per_bot_second(total, total->received_bytes), per_bot_second(total, total->sent_bytes),
        total->round_trip_ms, 100 * total->loss, total->entities);
    (void)printf("moving entities were %.0f ms stale on average, and at most %.0f ms\n", total->staleness_ms,
                 total->staleness_max_ms);
}

static void print_troubles(const summary *total) {
    for (size_t reason = 1; reason < COUNT_OF(total->reasons); reason++) {
        if (total->reasons[reason] > 0) {
            // The server chose the text, so it is escaped.
            json_writer quoted = {0};
            json_put_text(&quoted, NULL, total->texts[reason]);
            (void)fprintf(stderr, "farfield bots: %zu disconnected (%s): %s\n", total->reasons[reason],
                          far_reason_name((far_reason)reason), json_writer_text(&quoted));
            json_writer_free(&quoted);
        }
    }
    size_t waiting = total->reasons[FAR_REASON_NONE] - total->playing;
    if (waiting > 0) {
        (void)fprintf(stderr, "farfield bots: %zu had no answer from the server in time\n", waiting);
    }
}

// Far above the small numbers that people type, and apart from another run's.
static uint64_t random_first_id(void) {
    netcode_start_crypto();
    return ((uint64_t)randombytes_random() + 1) * 100000;
}

static uint32_t packet_rate(const cli_call *call) {
    if (cli_given(call, "--packet-rate")) {
        return (uint32_t)cli_unsigned(call, "--packet-rate");
    }
    return swarm_usual_packet_rate((size_t)cli_unsigned(call, "--count"));
}

static int run_bots(const cli_call *call) {
    failure why;
    token_source tokens;
    server_file server;
    if (!server_file_read(cli_text(call, "--data"), &server, &why) ||
        !token_source_open(cli_text(call, "--data"), NULL, true, &tokens, &why)) {
        return cli_fail(call, &why);
    }
    swarm_options options = {
        .tokens = &tokens,
        .server = &server,
        .directory = cli_text(call, "--data"),
        .count = (size_t)cli_unsigned(call, "--count"),
        .first_client_id =
            cli_given(call, "--first-id") ? cli_unsigned(call, "--first-id") : random_first_id(),
        .seed = cli_unsigned(call, "--seed"),
        .duration_ns = (uint64_t)(cli_number(call, "--seconds") * 1e9),
        .predicting = (size_t)cli_unsigned(call, "--predict"),
        .packets_per_second = packet_rate(call),
        .faults = {.loss = (float)(cli_number(call, "--loss") / 100),
                   .delay_ns = (uint64_t)(cli_number(call, "--latency") * 1e6 / 2),
                   .jitter_ns = (uint64_t)(cli_number(call, "--jitter") * 1e6 / 2)},
    };
    bot_result *results = memory_zeroed(options.count, sizeof *results);
    uint64_t elapsed_ns = 0;
    if (!swarm_run(&options, results, &elapsed_ns, &why)) {
        memory_free(results);
        return cli_fail(call, &why);
    }
    summary total = summarise(results, options.count, elapsed_ns);
    print_troubles(&total);
    if (cli_wants_json(call)) {
        print_json(&total);
    } else {
        print_text(&total);
    }
    memory_free(results);
    return total.connected == total.count ? STATUS_OK : STATUS_FAILED;
}

static const cli_option options[] = {
    {"--data", OPTION_TEXT, "DIR", "the running server's data directory", .required = true},
    {"--count", OPTION_UNSIGNED, "N", "how many bots", .fallback = "1", .min = 1, .max = SESSIONS_MAX},
    {"--seconds", OPTION_NUMBER, "S", "how long to run, connecting included", .fallback = "10", .min = 0.1,
     .max = 1e9},
    {"--loss", OPTION_NUMBER, "PERCENT", "datagrams to lose, in each direction", .fallback = "0", .max = 100},
    {"--latency", OPTION_NUMBER, "MS", "time to add to the round trip", .fallback = "0", .max = 10000},
    {"--jitter", OPTION_NUMBER, "MS", "up to this much more on the round trip, at random", .fallback = "0",
     .max = 10000},
    {"--packet-rate", OPTION_UNSIGNED, "N", "input packets a second from each bot; 64, or 32 past 256 bots",
     .min = 1, .max = 1000},
    {"--predict", OPTION_UNSIGNED, "N", "how many of them predict their own movement", .fallback = "64",
     .max = SESSIONS_MAX},
    {"--first-id", OPTION_UNSIGNED, "N", "the first bot's client id; by default a random one"},
    {"--seed", OPTION_UNSIGNED, "N", "chooses how they wander, and what is lost", .fallback = "1"},
};

const cli_command bots_command = {
    .name = "bots",
    .summary = "connect wandering clients to a running server, over real UDP",
    .details = "They stop early on SIGINT or SIGTERM, or once the server has disconnected them all. The exit "
               "status is 1 when any of them never connected.",
    .example = "farfield bots --data data --count 100 --seconds 30 --loss 2 --latency 100",
    CLI_OPTIONS(options),
    .run = run_bots,
};
