// From what the player does to one input for each tick, each sent until it could no longer be in time.
#include "common/rules/rules.h"
#include "protocol/client/client_state.h"

#include <stdio.h>

_Static_assert(FAR_INPUT_GAME_BYTES == INPUT_GAME_BYTES && FAR_BUTTON_JUMP == INPUT_JUMP &&
                   FAR_BUTTON_RUN == INPUT_RUN && FAR_BUTTON_BRAKE == INPUT_BRAKE &&
                   FAR_BUTTON_HANDBRAKE == INPUT_HANDBRAKE,
               "the public header repeats these");

static bool check_finite(far_client *client, const char *field, float value) {
    if (__builtin_isfinite(value)) {
        return true;
    }
    (void)snprintf(client->error, sizeof client->error, "%s: not a finite number", field);
    return false;
}

bool far_client_set_input(far_client *client, const far_input *input) {
    far_input known = {.size = sizeof known};
    if (!copy_sized(&known, input)) {
        return client_refuse(client, "size: set it to sizeof(far_input)");
    }
    if (!check_finite(client, "right", known.right) || !check_finite(client, "forward", known.forward) ||
        !check_finite(client, "yaw", known.yaw) || !check_finite(client, "pitch", known.pitch)) {
        return false;
    }
    player_input taken;
    if (!input_from_game(&known, &taken)) {
        return client_refuse(client, "game_size: more than FAR_INPUT_GAME_BYTES");
    }
    if (client->session && !client->pressed) {
        client->session->view.aimed_at = client->session->view.shown;
    }
    client->pressed |= (uint16_t)(known.buttons & ~client->input.buttons);
    client->input = taken;
    return true;
}

static void issue_input(far_client *client, uint64_t tick) {
    client_session *session = client->session;
    player_input *input = &session->history[tick % INPUTS_PER_PACKET_MAX];
    *input = client->input;
    input->buttons |= client->pressed;
    client->pressed = 0;
    input->view_lag = picture_take_view_lag(&session->view, tick);
    predictor_take_input(session->ahead, tick, input);
}

static uint64_t later(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

bool issue_inputs(far_client *client) {
    client_session *session = client->session;
    if (!session->clock.synchronised) {
        client->pressed = 0;
        session->view.aimed_at = 0;
        session->first_input_tick = session->input_tick + 1;
        return false;
    }
    input_window ticks = input_clock_advance(&session->clock, session->acks.loss, client->now_ns);
    uint64_t reach = ticks.due >= INPUTS_PER_PACKET_MAX ? ticks.due - INPUTS_PER_PACKET_MAX + 1 : 1;
    uint64_t oldest = later(reach, ticks.oldest < ticks.due ? ticks.oldest : ticks.due);
    if (ticks.jumped || session->input_tick + 1 < oldest) {
        // Ticks that are already lost get no input, so that a press lands on one that counts.
        session->first_input_tick = ticks.due;
        session->input_tick = ticks.due - 1;
        session->sent_input_tick = 0;
    }
    session->first_input_tick = later(session->first_input_tick, oldest);
    while (session->input_tick < ticks.due) {
        issue_input(client, ++session->input_tick);
    }
    return session->input_tick >= session->sent_input_tick + session->clock.ticks_per_packet;
}

void write_recent_inputs(byte_writer *writer, client_session *session) {
    input_run run;
    run.newest_tick = session->input_tick;
    run.count = 0;
    for (uint64_t tick = later(session->first_input_tick, 1); tick <= session->input_tick; tick++) {
        run.inputs[run.count++] = session->history[tick % INPUTS_PER_PACKET_MAX];
    }
    write_input_run(writer, &run);
    session->sent_input_tick = session->input_tick;
}
