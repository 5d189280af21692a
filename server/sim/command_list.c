// Keeps commands, with their payloads end to end in one block.
#include "server/sim/command.h"

static size_t aligned(size_t bytes) {
    const size_t unit = _Alignof(max_align_t);
    return (bytes + unit - 1) / unit * unit;
}

static void point_to_payloads(command_list *list) {
    size_t offset = 0;
    for (size_t i = 0; i < list->count; i++) {
        size_t bytes = command_payload_bytes(&list->items[i]);
        if (bytes) {
            list->items[i].data = list->payloads.data + offset;
            offset += aligned(bytes);
        }
    }
}

void command_list_add(command_list *list, const command *cmd) {
    if (list->count == list->room) {
        list->items = array_grow(list->items, &list->room, list->count + 1, sizeof *cmd);
    }
    command *added = &list->items[list->count++];
    *added = *cmd;
    size_t bytes = command_payload_bytes(cmd);
    if (bytes) {
        size_t capacity = list->payloads.capacity;
        added->data = memcpy(writer_extend(&list->payloads, aligned(bytes)), cmd->data, bytes);
        if (list->payloads.capacity != capacity) {
            point_to_payloads(list);
        }
    }
}

bool command_list_try_copy(command_list *list, const command *commands, size_t count) {
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        bytes += aligned(command_payload_bytes(&commands[i]));
    }
    if (count > list->room) {
        list->items = array_try_grow(list->items, &list->room, count, sizeof *commands);
    }
    if (bytes > list->payloads.capacity) {
        list->payloads.data = array_try_grow(list->payloads.data, &list->payloads.capacity, bytes, 1);
    }
    if (count > list->room || bytes > list->payloads.capacity) {
        command_list_free(list);
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        command_list_add(list, &commands[i]);
    }
    return true;
}

void command_list_clear(command_list *list) {
    list->count = list->payloads.size = 0;
}

void command_list_free(command_list *list) {
    memory_free(list->items);
    writer_free(&list->payloads);
    *list = (command_list){0};
}
