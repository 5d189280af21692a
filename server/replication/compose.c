// Lays a plan's records out in packets that each decode alone, and notes what each one holds.
#include "server/replication/compose.h"

#include "common/base/ensure.h"
#include "server/replication/avatar.h"

enum {
    PACKET_BYTES_LEAST = 900, // holds the longest header, or the longest record in a later part
    RECORD_BYTES_MAX = 48 + DEF_BYTES_MAX + STATE_CODE_BYTES_MAX,
    // Records are written before they are known to fit.
    DRAFT_BYTES = SNAPSHOT_PACKET_BYTES + RECORD_BYTES_MAX + BITS_SLACK_BYTES,
    // A budget too small for a useful packet on every turn buys one on some turns instead.
    RECORDS_BYTES_LEAST = 200,
    // Allowed in each packet for a later part's header, a definition sent again, and room left over.
    PART_LOSS_BYTES = 64,
};

typedef struct {
    snapshot_plan *plan;
    const entity_tracker *tracker;
    replication_client *client;
    size_t packet_bytes;
    size_t first_record, next_record; // of the packet being drafted
    packet_header header;
    uint8_t draft[DRAFT_BYTES];
} composer;

static void fill_header(composer *job, const replication_output *output) {
    const entity_tracker *tracker = job->tracker;
    replication_client *client = job->client;
    packet_header *header = &job->header;
    header->number = (tracker->round - client->first_round) / tracker->phases + 1;
    header->tick = tracker->history.now->tick;
    header->centre = client->centre;
    header->part = header->flags = 0;
    header->has_parameters = !client->view.has_parameters;
    header->parameters = tracker->parameters;
    size_t room_bytes = job->packet_bytes - (SNAPSHOT_PACKET_BYTES - SNAPSHOT_OWN_EXTRA_BYTES);
    header->has_own =
        describe_avatar(tracker, client, output->input_tick, room_bytes, &job->plan->close, &header->own);
}

static size_t draft_header(composer *job) {
    byte_writer writer = writer_over(job->draft, job->packet_bytes);
    write_packet_header(&writer, &job->header);
    ENSURE(!writer.failed);
    return writer.size;
}

static size_t record_budget_bytes(size_t allowed_bytes, size_t header_bytes, size_t packet_bytes,
                                  size_t packet_count) {
    size_t on_wire = packet_bytes + REPLICATION_PACKET_OVERHEAD_BYTES;
    size_t packets = (allowed_bytes + on_wire - 1) / on_wire;
    if (packets > packet_count) {
        packets = packet_count;
        allowed_bytes = packets * on_wire - PART_LOSS_BYTES;
    }
    size_t taken =
        header_bytes + packets * REPLICATION_PACKET_OVERHEAD_BYTES + (packets - 1) * PART_LOSS_BYTES;
    return allowed_bytes > taken + RECORDS_BYTES_LEAST ? allowed_bytes - taken : RECORDS_BYTES_LEAST;
}

// Returns the entries of the table of definitions that the packet fills, now that it has this record too.
static uint64_t introduce(const composer *job, bit_writer *writer, const planned_record *record,
                          uint64_t filled) {
    const client_view *view = &job->client->view;
    const view_entry *entry = &view->entries.items[record->handle];
    introduction intro;
    intro.id = entry->id;
    intro.def_index = record->def_index;
    intro.def_bytes = 0;
    uint64_t index_bit = record->def_index < DEF_TABLE_SIZE ? (uint64_t)1 << record->def_index : 0;
    if (!index_bit || !(view->defs[record->def_index].acknowledged || filled & index_bit)) {
        tracker_define(job->tracker, &job->tracker->entities.items[entry->record], &intro);
        filled |= index_bit;
    }
    put_introduction(writer, &intro);
    return filled;
}

// The head of the next record, and of as many deltas after it as can share it and are sure to fit.
static record_head next_head(const composer *job, size_t room_bits) {
    const planned_record *first = &job->plan->records.items[job->next_record];
    size_t left = job->plan->records.count - job->next_record;
    size_t bits = RECORD_HEAD_BITS_MAX + (size_t)first->bits;
    uint32_t count = 1;
    for (; first->type == RECORD_DELTA && count < left; count++) {
        const planned_record *record = &first[count];
        bits += record->bits;
        if (record->type != RECORD_DELTA || record->handle != first->handle + count ||
            record->age != first->age || bits > room_bits) {
            break;
        }
    }
    return (record_head){(entity_record_type)first->type, first->handle, first->age, count - 1};
}

static void put_codes(const snapshot_plan *plan, bit_writer *writer, const planned_record *records,
                      size_t count) {
    bit_writer out = *writer; // a copy that the compiler can keep in registers
    for (size_t i = 0; i < count; i++) {
        if (records[i].bits <= BITS_AT_ONCE) {
            put_bits(&out, records[i].code, records[i].bits);
        } else {
            put_bit_string(&out, plan->long_codes.items + records[i].code, records[i].bits);
        }
    }
    *writer = out;
}

// Lists the packet's blocks in the plan, and returns how many there are.
static uint32_t note_sent(const composer *job) {
    client_view *view = &job->client->view;
    const planned_record *records = job->plan->records.items;
    sent_block *blocks = job->plan->sent.items;
    uint32_t count = 0;
    for (size_t i = job->first_record, end = job->next_record; i < end;) {
        sent_block sent = {.block = records[i].handle / 64u};
        for (; i < end && records[i].handle / 64u == sent.block; i++) {
            uint16_t handle = records[i].handle;
            sent.handles |= (uint64_t)1 << handle % 64;
            if (!records[i].routine) {
                view_entry *entry = &view->entries.items[handle];
                entry->priority = 0;
                entry->sent_round = (uint16_t)job->tracker->round;
                entry->ever_sent = true;
                view->tracks.items[handle] = records[i].track;
            }
        }
        blocks[count++] = sent;
    }
    return count;
}

// Adds records after the header until the packet is full, and returns its length.
static size_t draft_records(composer *job, size_t header_bytes, packet_in_flight *sent) {
    const snapshot_plan *plan = job->plan;
    size_t room_bits = job->packet_bytes * 8 - RECORD_END_BITS;
    bit_writer writer = {.data = job->draft, .count = header_bytes * 8};
    record_cursor cursor = {0};
    job->first_record = job->next_record;
    while (job->next_record < plan->records.count) {
        const planned_record *record = &plan->records.items[job->next_record];
        record_head head = next_head(job, room_bits - writer.count);
        bit_writer trial = writer;
        put_record_head(&trial, &cursor, &head);
        uint64_t defs = head.type == RECORD_ENTER ? introduce(job, &trial, record, sent->defs) : sent->defs;
        put_codes(plan, &trial, record, head.more + 1);
        if (trial.count > room_bits) {
            break;
        }
        writer = trial;
        sent->defs = defs;
        job->next_record += head.more + 1;
    }
    sent->block_count = note_sent(job);
    put_record_end(&writer);
    return (writer.count + 7) / 8;
}

size_t compose_snapshot(snapshot_plan *plan, const entity_tracker *tracker, replication_client *client,
                        const replication_output *output) {
    flow_apply_arrivals(&client->flow, &client->view, &plan->receipts);
    size_t allowed_bytes = flow_begin_turn(&client->flow, tracker->round, tracker->phases);
    if (!allowed_bytes) {
        return 0;
    }
    composer job;
    job.plan = plan;
    job.tracker = tracker;
    job.client = client;
    job.packet_bytes = output->packet_bytes ? output->packet_bytes : SNAPSHOT_PACKET_BYTES;
    job.next_record = 0;
    ENSURE(job.packet_bytes >= PACKET_BYTES_LEAST && job.packet_bytes <= SNAPSHOT_PACKET_BYTES);
    ENSURE(output->packet_count > 0);
    size_t packet_count =
        output->packet_count < SNAPSHOT_PARTS_MAX ? output->packet_count : SNAPSHOT_PARTS_MAX;

    fill_header(&job, output);
    size_t header_bytes = draft_header(&job);
    size_t budget_bytes = record_budget_bytes(allowed_bytes, header_bytes, job.packet_bytes, packet_count);
    size_t waiting = plan_snapshot(plan, tracker, client, budget_bytes * 8);
    ARRAY_RESERVE(plan->sent, client->view.blocks.count);

    for (size_t part = 0;; part++) {
        packet_in_flight sent = {.round = tracker->round,
                                 .has_avatar_state = job.header.has_own && job.header.own.extra_bytes};
        replication_packet *packet = &output->packets[part];
        packet->bytes = draft_records(&job, header_bytes, &sent);
        memcpy(packet->data, job.draft, packet->bytes);
        packet->receipt = flow_note_sent(&client->flow, &sent, plan->sent.items,
                                         packet->bytes + REPLICATION_PACKET_OVERHEAD_BYTES);
        client->stats.packets++;
        client->stats.bytes += packet->bytes;
        client->stats.records += job.next_record - job.first_record;
        if (job.next_record == plan->records.count || part + 1 == packet_count) {
            waiting += plan->records.count - job.next_record;
            packet->data[0] |= waiting ? PACKET_LAST : PACKET_LAST | PACKET_COMPLETE;
            client->records_sent = (uint32_t)job.next_record;
            client->stats.snapshots++;
            client->stats.waiting = (uint32_t)waiting;
            return part + 1;
        }
        job.header.part++;
        job.header.has_own = false;
        header_bytes = draft_header(&job);
    }
}
