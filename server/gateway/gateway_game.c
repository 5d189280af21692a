// Between the game and its clients: messages both ways, and kicks.
#include "server/gateway/gateway_state.h"

enum {
    MESSAGE_SIZE_BYTES = 2,
    // Leaves a tick's record room for an input from everyone.
    TICK_WEIGHT_MAX = 1 << 16,
    // A game can fill a client's own backlog and everyone's. Only a link that stays too slow fills a third.
    MAIL_MAX_BYTES = 3 * MESSAGE_BACKLOG_MAX_BYTES,
};

bool inbox_add(gateway *gate, peer *client, const byte_reader *message) {
    if (message->size > FAR_GAME_MESSAGE_MAX_BYTES || !client->welcomed) {
        dismiss_peer(gate, client, FAREWELL_BROKEN_PROTOCOL,
                     "a message for the game is too long or too early");
        return false;
    }
    if (game_def_is_set(&world_get_settings(gate->sim)->game)) {
        write_u16(&client->inbox, (uint16_t)message->size);
        write_bytes(&client->inbox, message->data, message->size);
    }
    return true;
}

// A message costs its weight. The bucket holds a second's worth.
static void take_from_inbox(const gateway *gate, peer *client, command_list *commands, size_t *tick_weight) {
    byte_writer *inbox = &client->inbox;
    uint64_t *paid_ns = &client->messages_paid_ns;
    size_t taken = 0;
    *paid_ns = *paid_ns > gate->now_ns ? *paid_ns : gate->now_ns;
    while (taken < inbox->size && *paid_ns < gate->now_ns + NS_PER_SECOND && *tick_weight < TICK_WEIGHT_MAX) {
        size_t size = (size_t)load_little_endian(inbox->data + taken, MESSAGE_SIZE_BYTES);
        const command message = {.type = COMMAND_MESSAGE,
                                 .client_id = client->client_id,
                                 .data = inbox->data + taken + MESSAGE_SIZE_BYTES,
                                 .size = size};
        size_t weight = commands_weight(&message, 1);
        command_list_add(commands, &message);
        *tick_weight += weight;
        *paid_ns += weight * NS_PER_SECOND / GATEWAY_MESSAGE_UNITS_PER_SECOND;
        taken += MESSAGE_SIZE_BYTES + size;
    }
    inbox->size -= taken;
    memmove(inbox->data, inbox->data + taken, inbox->size);
}

void add_messages(gateway *gate, command_list *commands) {
    size_t tick_weight = commands_weight(commands->items, commands->count);
    for (size_t i = 0; i < gate->peers.count; i++) {
        peer *client = gate->peers.items[(i + gate->tick) % gate->peers.count];
        if (client->joined && client->inbox.size > 0) {
            take_from_inbox(gate, client, commands, &tick_weight);
        }
    }
}

// Messages are reliable, so a client that cannot be given one must go. May free the peer.
static void deliver(gateway *gate, peer *client, const game_output *message) {
    if (!client || !client->joined) {
        return;
    }
    if (client->mail.size - client->mail_taken + message->size > MAIL_MAX_BYTES) {
        dismiss_peer(gate, client, FAREWELL_KICKED, "the connection cannot keep up with the game's messages");
        return;
    }
    write_u16(&client->mail, (uint16_t)message->size);
    write_bytes(&client->mail, message->data, message->size);
}

void forward_mail(peer *client) {
    byte_writer *mail = &client->mail;
    size_t end = client->mail_taken + SEGMENT_BYTES;
    while (client->mail_taken < mail->size && client->mail_taken < end) {
        const uint8_t *next = mail->data + client->mail_taken;
        size_t size = (size_t)load_little_endian(next, MESSAGE_SIZE_BYTES);
        if (!stream_queue(&client->outgoing, MESSAGE_GAME, next + MESSAGE_SIZE_BYTES, size)) {
            break;
        }
        client->mail_taken += MESSAGE_SIZE_BYTES + size;
    }
    if (client->mail_taken > mail->size / 2) {
        mail->size -= client->mail_taken;
        memmove(mail->data, mail->data + client->mail_taken, mail->size);
        client->mail_taken = 0;
    }
}

static void kick(gateway *gate, peer *client, const game_output *order) {
    if (client && client->joined) {
        dismiss_peer(gate, client, order->refused ? FAREWELL_TURNED_AWAY : FAREWELL_KICKED,
                     order->size ? order->data : "the game gave no reason");
    }
}

void observe_game(gateway *gate) {
    field_ledger_observe(gate->ledger);
    size_t count = 0;
    const game_output *outputs = world_game_outputs(gate->sim, &count);
    for (size_t i = 0; i < count; i++) {
        const game_output *output = &outputs[i];
        if (output->type == GAME_OUTPUT_KICK) {
            kick(gate, find_peer(gate, output->client_id), output);
        } else if (output->type == GAME_OUTPUT_MESSAGE && output->client_id != FAR_EVERYONE) {
            deliver(gate, find_peer(gate, output->client_id), output);
        } else if (output->type == GAME_OUTPUT_MESSAGE) {
            for (size_t index = gate->peers.count; index-- > 0;) {
                deliver(gate, gate->peers.items[index], output);
            }
        }
    }
}
