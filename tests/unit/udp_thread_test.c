// The UDP thread and its queues, over real loopback sockets.
#include "common/base/memory.h"
#include "protocol/netcode/netcode.h"
#include "protocol/socket/socket_address.h"
#include "server/serve/udp_thread.h"
#include "tests/support/live_server.h"
#include "tests/support/test.h"

#include <stdatomic.h>

typedef struct {
    bound_socket bound;
    udp_thread *port;
    atomic_size_t waiting;
    datagram_batch batch;
} rig;

static void note_arrival(void *context, size_t waiting) {
    ((rig *)context)->waiting = waiting;
}

static bound_socket bind_to(const char *text) {
    net_address address;
    bound_socket bound = {0};
    failure why;
    if (!address_parse(text, &address, &why) || !socket_bind_udp(&address, &bound, &why)) {
        fail_msg("%s", why.message);
    }
    return bound;
}

static void rig_start(rig *server, const char *address) {
    server->bound = bind_to(address);
    server->port = udp_thread_start(&server->bound, note_arrival, server);
}

static void rig_stop(rig *server) {
    udp_thread_stop(server->port);
    udp_thread_destroy(server->port);
    socket_close(&server->bound);
    datagram_batch_free(&server->batch);
}

static void send_from(const bound_socket *client, const net_address *to, const void *data, size_t size) {
    struct sockaddr_storage name;
    socklen_t length = address_to_socket(to, false, &name);
    assert_int_equal(sendto(client->descriptor, data, size, 0, (struct sockaddr *)&name, length), size);
}

static queued_datagram await_one(rig *server) {
    WAIT_UNTIL(server->waiting > 0);
    server->waiting = 0;
    udp_thread_receive(server->port, &server->batch);
    queued_datagram item;
    assert_true(datagram_batch_next(&server->batch, &(size_t){0}, &item));
    return item;
}

static uint8_t await_byte(const bound_socket *client, net_address *from) {
    uint8_t byte = 0;
    struct sockaddr_storage name = {0};
    WAIT_UNTIL(
        recvfrom(client->descriptor, &byte, 1, 0, (struct sockaddr *)&name, &(socklen_t){sizeof name}) == 1);
    *from = address_from_socket((struct sockaddr *)&name);
    return byte;
}

TEST(a_full_queue_drops_and_counts_the_newest) {
    datagram_queue queue;
    datagram_queue_init(&queue, 10000);
    datagram_batch batch = {0};
    uint8_t data[1000] = {0};
    for (uint8_t i = 0; i < 30; i++) {
        data[0] = i;
        datagram_batch_add(&batch, &(queued_datagram){.size = sizeof data, .data = data});
        if (i % 3 == 2) {
            datagram_queue_put(&queue, &batch);
        }
    }
    datagram_queue_take(&queue, &batch);
    size_t count = 0;
    queued_datagram item;
    for (size_t offset = 0; datagram_batch_next(&batch, &offset, &item); count++) {
        assert_int_equal(item.data[0], count);
    }
    assert_int_equal(count, 9);
    assert_int_equal(datagram_queue_dropped(&queue), 21);
    datagram_batch_free(&batch);
    datagram_queue_free(&queue);
}

TEST(a_failed_send_costs_no_other_datagram) {
    rig server = {0};
    rig_start(&server, "127.0.0.1:0");
    bound_socket client = bind_to("127.0.0.1:0");
    net_address no_port = client.address;
    no_port.port = 0;
    for (uint8_t i = 0; i < 100; i++) {
        udp_thread_send(server.port, &no_port, &i, 1);
        udp_thread_send(server.port, &client.address, &i, 1);
    }
    udp_thread_flush(server.port);
    for (uint8_t i = 0; i < 100; i++) {
        assert_int_equal(await_byte(&client, &(net_address){0}), i);
    }
    assert_int_equal(udp_thread_drops(server.port).send_failed, 100);
    rig_stop(&server);
    socket_close(&client);
}

TEST(empty_and_oversized_datagrams_reach_the_gateway_as_such) {
    rig server = {0};
    rig_start(&server, "127.0.0.1:0");
    bound_socket client = bind_to("127.0.0.1:0");
    static const uint8_t data[9000];
    send_from(&client, &server.bound.address, data, 0);
    assert_int_equal(await_one(&server).size, 0);
    send_from(&client, &server.bound.address, data, sizeof data);
    assert_int_equal(await_one(&server).size, DATAGRAM_MAX_BYTES + 1);
    rig_stop(&server);
    socket_close(&client);
}

// Bursts of every size, so that the thread goes from polling to its timer and back.
TEST(bursts_arrive_whole_and_so_does_a_lone_datagram_after_each) {
    rig server = {0};
    rig_start(&server, "127.0.0.1:0");
    bound_socket client = bind_to("127.0.0.1:0");
    for (size_t burst = 1; burst <= 200; burst += 1 + burst / 4) {
        for (size_t i = 0; i < burst; i++) {
            send_from(&client, &server.bound.address, "b", 1);
        }
        WAIT_UNTIL(server.waiting == burst);
        assert_int_equal(await_one(&server).data[0], 'b');
        send_from(&client, &server.bound.address, "l", 1);
        assert_int_equal(await_one(&server).data[0], 'l');
    }
    rig_stop(&server);
    socket_close(&client);
}

static void check_answer_comes_from(const char *bound_to, const char *client_address,
                                    const char *written_to) {
    rig server = {0};
    rig_start(&server, bound_to);
    bound_socket client = bind_to(client_address);
    net_address target;
    assert_true(address_parse(scratch_text("%s:%d", written_to, server.bound.address.port), &target, NULL));
    send_from(&client, &target, "q", 1);
    queued_datagram question = await_one(&server);
    assert_true(address_equal(&question.peer, &client.address));
    udp_thread_send(server.port, &question.peer, (const uint8_t *)"a", 1);
    udp_thread_flush(server.port);
    net_address from;
    assert_int_equal(await_byte(&client, &from), 'a');
    assert_true(address_equal(&from, &target));
    rig_stop(&server);
    socket_close(&client);
}

TEST(a_socket_on_every_address_answers_from_the_one_that_was_written_to) {
    check_answer_comes_from("0.0.0.0:0", "127.0.0.1:0", "127.0.0.2");
}

TEST(a_dual_stack_socket_does_so_for_both_families) {
    if (!machine_has_ipv6()) {
        skip();
    }
    check_answer_comes_from("[::]:0", "127.0.0.1:0", "127.0.0.2");
    check_answer_comes_from("[::]:0", "[::1]:0", "[::1]");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_queue_drops_and_counts_the_newest),
        cmocka_unit_test(a_failed_send_costs_no_other_datagram),
        cmocka_unit_test(empty_and_oversized_datagrams_reach_the_gateway_as_such),
        cmocka_unit_test(bursts_arrive_whole_and_so_does_a_lone_datagram_after_each),
        cmocka_unit_test(a_socket_on_every_address_answers_from_the_one_that_was_written_to),
        cmocka_unit_test(a_dual_stack_socket_does_so_for_both_families),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
