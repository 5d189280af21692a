// The frame loop that the example games' bots share.
#include "bot_runner.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    BOTS_MAX = 256,
    FRAME_NS = 16000000
};

typedef struct {
    char *data;
    uint64_t count, seconds, first_id;
} bot_options;

typedef struct {
    bot self;
    far_udp *driver;
    bool has_connected;
    bool prints_messages; // one bot does, since all are sent the same
} seat;

static volatile sig_atomic_t is_interrupted;

static void on_signal(int number) {
    is_interrupted = number;
}

static double clock_seconds(void) {
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

// A real client gets its token from the studio's backend. These run the `farfield` that is beside them,
// or else on the PATH.
static bool fetch_token(const bot_options *options, uint64_t id, uint8_t token[FAR_TOKEN_BYTES]) {
    char program[4096] = "";
    char *slash = readlink("/proc/self/exe", program, sizeof program - 16) > 0 ? strrchr(program, '/') : NULL;
    memcpy(slash ? slash + 1 : program, "farfield", sizeof "farfield");
    char id_text[24];
    (void)snprintf(id_text, sizeof id_text, "%" PRIu64, id);
    char *words[] = {"farfield", "token", "--data",      options->data, "--client-id",
                     id_text,    "--out", "/dev/stdout", "--json",      NULL};

    int ends[2];
    if (pipe(ends) != 0) {
        return false;
    }
    pid_t child = 0;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    bool is_running = posix_spawnp(&child, access(program, X_OK) == 0 ? program : words[0], &actions, NULL,
                                   words, environ) == 0;
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    // A token is smaller than a pipe, so all of it is there once the command has ended. The JSON follows it.
    bool is_fetched = is_running && waitpid(child, NULL, 0) == child &&
                      read(ends[0], token, FAR_TOKEN_BYTES) == FAR_TOKEN_BYTES;
    close(ends[0]);
    return is_fetched;
}

static void on_event(void *context, far_client *client, const far_event *event) {
    (void)client;
    seat *place = context;
    if (event->type == FAR_EVENT_CONNECTED) {
        place->has_connected = true;
    } else if (event->type == FAR_EVENT_DISCONNECTED) {
        (void)fprintf(stderr, "bot %" PRIu64 ": %s\n", place->self.id, event->text);
    } else if (event->type == FAR_EVENT_MESSAGE && place->prints_messages) {
        (void)puts(event->message);
        (void)fflush(stdout);
    }
}

static bool take_seat(const bot_game *game, const bot_options *options, seat *place) {
    uint8_t token[FAR_TOKEN_BYTES];
    far_client_config config = {.size = sizeof config,
                                .context = place,
                                .on_event = on_event,
                                .game_id = game->id,
                                .rules = game->rules};
    if (!fetch_token(options, place->self.id, token)) {
        (void)fprintf(stderr, "bot %" PRIu64 ": `farfield token` gave no token\n", place->self.id);
        return false;
    }
    place->driver = far_udp_create(NULL, &config);
    place->self.client = place->driver ? far_udp_client(place->driver) : NULL;
    if (!place->driver || !far_client_connect(place->self.client, token, sizeof token)) {
        (void)fprintf(stderr, "bot %" PRIu64 ": %s\n", place->self.id, far_client_error(place->self.client));
        return false;
    }
    return true;
}

// False once the bot has been disconnected.
static bool play_frame(const bot_game *game, seat *place, double seconds) {
    bot *self = &place->self;
    far_pose avatar = {.size = sizeof avatar};
    far_input input = {.size = sizeof input};
    far_udp_poll(place->driver);
    self->seconds = seconds;
    if (far_client_pose(self->client, far_client_avatar(self->client), &avatar)) {
        game->play(self, &avatar, &input);
    }
    far_client_set_input(self->client, &input);
    return far_client_get_state(self->client) != FAR_CLIENT_DISCONNECTED;
}

static void print_scores(const bot_game *game, const bot *self) {
    (void)printf("bot %" PRIu64 ":", self->id);
    for (const char *const *name = game->scores; *name; name++) {
        (void)printf(" %s=%" PRIu32, *name, bot_count_of(self, bot_player(self), *name));
    }
    (void)putchar('\n');
}

static int run_bots(const bot_game *game, const bot_options *options) {
    seat seats[BOTS_MAX] = {{.prints_messages = true}};
    bool is_going = true;
    for (uint64_t i = 0; is_going && i < options->count; i++) {
        seats[i].self.id = options->first_id + i;
        is_going = take_seat(game, options, &seats[i]);
    }
    for (double began = clock_seconds(); is_going && !is_interrupted;) {
        double seconds = clock_seconds() - began;
        bool anyone_playing = false;
        for (uint64_t i = 0; i < options->count; i++) {
            anyone_playing |= play_frame(game, &seats[i], seconds);
        }
        is_going = anyone_playing && seconds < (double)options->seconds;
        (void)nanosleep(&(struct timespec){.tv_nsec = FRAME_NS}, NULL);
    }
    int status = 0;
    for (uint64_t i = 0; i < options->count; i++) {
        if (seats[i].has_connected && far_client_get_state(seats[i].self.client) == FAR_CLIENT_CONNECTED) {
            print_scores(game, &seats[i].self);
        }
        status |= !seats[i].has_connected;
        far_udp_destroy(seats[i].driver);
    }
    return status;
}

static bool read_number(const char *name, uint64_t most, uint64_t *value) {
    char *end = NULL;
    errno = 0;
    *value = strtoull(optarg, &end, 10);
    if (errno != 0 || *end || *value < 1 || *value > most) {
        (void)fprintf(stderr, "--%s takes a whole number from 1 to %" PRIu64 "\n", name, most);
        return false;
    }
    return true;
}

int bots_main(const bot_game *game, int argument_count, char **arguments) {
    static const struct option names[] = {
        {"data", required_argument, NULL, 'd'},    {"count", required_argument, NULL, 'c'},
        {"seconds", required_argument, NULL, 's'}, {"first-id", required_argument, NULL, 'f'},
        {"help", no_argument, NULL, 'h'},          {0},
    };
    bot_options options = {.count = 4, .seconds = 120, .first_id = 1001};
    bool is_valid = true;
    int letter = 0;
    while (is_valid && (letter = getopt_long(argument_count, arguments, "h", names, NULL)) != -1) {
        options.data = letter == 'd' ? optarg : options.data;
        is_valid = letter == 'd' || (letter == 'c' && read_number("count", BOTS_MAX, &options.count)) ||
                   (letter == 's' && read_number("seconds", UINT32_MAX, &options.seconds)) ||
                   (letter == 'f' && read_number("first-id", INT64_MAX, &options.first_id));
    }
    if (!is_valid || !options.data || optind < argument_count) {
        (void)fprintf(letter == 'h' ? stdout : stderr,
                      "Usage: %s --data DIR [--count 4] [--seconds 120] [--first-id 1001]\n"
                      "Plays on the %s server that is running from DIR, and prints each bot's scores.\n",
                      arguments[0], game->id);
        return letter == 'h' ? 0 : 2;
    }
    struct sigaction stop = {.sa_handler = on_signal};
    (void)sigaction(SIGINT, &stop, NULL);
    (void)sigaction(SIGTERM, &stop, NULL);
    return run_bots(game, &options);
}
