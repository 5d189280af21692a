// The farfield program: its table of commands, and its version.
#include "server/cli/commands.h"
#include "server/cli/trace_input.h"
#include "server/config/release.h"
#include "server/sim/self_test.h"

#include <stdio.h>

static int print_version(const cli_call *call) {
    if (!cli_wants_json(call)) {
        (void)printf("farfield %s (simulation revision %d)\n", FARFIELD_RELEASE, SIMULATION_REVISION);
        return STATUS_OK;
    }
    json_writer out = {0};
    json_begin_object(&out, NULL);
    json_put_text(&out, "version", FARFIELD_RELEASE);
    json_put_unsigned(&out, "simulation_revision", SIMULATION_REVISION);
    json_end_object(&out);
    cli_print_json(&out);
    return STATUS_OK;
}

static const cli_command version_command = {
    .name = "version",
    .summary = "print the release and the simulation revision (also --version)",
    .example = "farfield version --json",
    .run = print_version,
};

// clang-format off
static const cli_command *const commands[] = {
    &serve_command,
    &run_command,
    &replay_command,
    &diff_command,
    &trace_command,
    &backup_command,
    &restore_command,
    &check_command,
    &terrain_command,
    &schema_command,
    &ctl_command,
    &token_command,
    &bots_command,
    &new_command,
    &manual_command,
    &version_command,
    NULL,
};
// clang-format on

// A build that computes differently would record traces that no other can replay, and blame sound ones.
static bool passes_self_test(const cli_call *call, const cli_command *chosen, failure *why) {
    static const cli_command *const simulating[] = {&serve_command, &run_command,   &replay_command,
                                                    &diff_command,  &trace_command, &bots_command,
                                                    &backup_command};
    for (size_t i = 0; i < COUNT_OF(simulating); i++) {
        if (chosen == simulating[i]) {
            return self_test_passes(cli_takes(call, "--simd") ? simd_for(call) : SIMD_AUTO, why);
        }
    }
    return true;
}

static const cli_command program = {
    .name = "farfield",
    .summary = "a headless, deterministic game server for worlds without an edge",
    .details = "Every command has its own --help. The exit status is 0 for success; 1 for a divergence, a "
               "difference or a failure at run time; 2 for bad usage or bad input; 3 for a trace of "
               "another simulation revision; and 4 for a change that may or may not have been made.",
    .example = "farfield serve world.json --data data\n"
               "farfield ctl --data data status\n"
               "farfield replay data",
    .subcommands = commands,
    .admit = passes_self_test,
};

int main(int argument_count, char **arguments) {
    static char version_word[] = "version";
    if (argument_count > 1 && strcmp(arguments[1], "--version") == 0) {
        arguments[1] = version_word;
    }
    return cli_main(&program, argument_count, arguments);
}
