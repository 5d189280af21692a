// Turns what clients have done into one tick's commands.
#include "server/gateway/gateway_state.h"

#include "common/base/sort.h"

#include <stdlib.h>

static int compare_client_ids(const void *a, const void *b) {
    return compare_u64(&((const command *)a)->client_id, &((const command *)b)->client_id);
}

static void add_leaves(gateway *gate, command_list *commands) {
    size_t first = commands->count;
    for (size_t i = 0; i < gate->departures.capacity && gate->departures.count > 0; i++) {
        const lookup_entry *entry = &gate->departures.entries[i];
        // A client that is back keeps its session while it says hello.
        if (lookup_entry_is_used(entry) && entry->value <= gate->now_ns &&
            !lookup_find(&gate->index_of_client, entry->key)) {
            command_list_add(commands, &(command){.type = COMMAND_LEAVE, .client_id = entry->key.words[0]});
        }
    }
    for (size_t i = first; i < commands->count; i++) {
        note_session_ended(gate, commands->items[i].client_id);
    }
    // The table's order is random, and a seeded run of the host should repeat.
    if (commands->count > first) {
        qsort(commands->items + first, commands->count - first, sizeof(command), compare_client_ids);
    }
}

static void add_joins(gateway *gate, command_list *commands) {
    for (size_t i = 0; i < gate->peers.count; i++) {
        peer *client = gate->peers.items[i];
        if (client->welcomed && !client->joined) {
            client->joined = true;
            lookup_remove(&gate->departures, key_of_id(client->client_id));
            command_list_add(commands, &(command){.type = COMMAND_JOIN,
                                                  .client_id = client->client_id,
                                                  .data = client->user_data,
                                                  .size = sizeof client->user_data});
        }
    }
}

static void add_inputs(gateway *gate, command_list *commands) {
    uint32_t max_repeats = input_repeat_ticks(gate->greeting.tick_rate);
    for (size_t i = 0; i < gate->peers.count; i++) {
        if (i + PEERS_AHEAD < gate->peers.count) {
            input_queue_prefetch(&gate->peers.items[i + PEERS_AHEAD]->inputs, gate->tick);
        }
        peer *client = gate->peers.items[i];
        const player_input *input = input_queue_take(&client->inputs, gate->tick, max_repeats);
        if (input) {
            command_list_add(
                commands, &(command){.type = COMMAND_INPUT, .client_id = client->client_id, .input = *input});
        }
    }
}

void gateway_commands(gateway *gate, net_time time, command_list *commands) {
    gate->now_ns = time.now_ns;
    gate->tick = world_tick(gate->sim) + 1;
    gate->tick_due_ns = time.now_ns;
    gate->unsent_ticks++;
    for (size_t i = gate->peers.count; i-- > 0;) {
        peer *client = gate->peers.items[i];
        if (client->joined && !world_find_session(gate->sim, client->client_id)) {
            dismiss_peer(gate, client, FAREWELL_KICKED, "the world has no place for this player");
        }
    }
    add_leaves(gate, commands);
    add_joins(gate, commands);
    add_messages(gate, commands);
    add_inputs(gate, commands);
}
