// Addresses as text, against the C library's reading of the same text; and the table that is keyed by them.
#include "common/base/memory.h"
#include "common/base/random.h"
#include "protocol/netcode/lookup.h"
#include "protocol/socket/socket_address.h"
#include "tests/support/test.h"

#include <stdio.h>

TEST(addresses_are_written_in_their_canonical_form) {
    static const char *const pairs[][2] = {
        {"192.0.2.1:7777", "192.0.2.1:7777"},
        {"localhost:0", "127.0.0.1:0"},
        {"[::]:1", "[::]:1"},
        {"[0:0:0:0:0:0:0:1]:65535", "[::1]:65535"},
        {"[2001:DB8:0:0:1:0:0:1]:5", "[2001:db8::1:0:0:1]:5"},
        {"[2001:db8:0:1:1:1:1:1]:5", "[2001:db8:0:1:1:1:1:1]:5"},
        {"[2001:db8::]:5", "[2001:db8::]:5"},
        {"[::ffff:192.0.2.1]:9", "192.0.2.1:9"},
        {"[::ffff:c000:201]:9", "192.0.2.1:9"},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        net_address address;
        char text[ADDRESS_TEXT_BYTES];
        assert_true(address_parse(pairs[i][0], &address, NULL));
        assert_string_equal(address_format(&address, text), pairs[i][1]);
    }
}

TEST(malformed_addresses_are_refused_by_name) {
    static const char *const texts[] = {
        "",           "1.2.3.4", "1.2.3.4:", "1.2.3.4:65536", "1.2.3:1",     "1.2.3.256:1",    "01.2.3.4:1",
        "1.2.3.4:1 ", "::1:80",  "[::1]",    "[::1:80",       "[1::2::3]:1", "example.test:1", "localhostx:1",
        "1.2.3.4:-1"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        net_address address;
        failure why;
        assert_false(address_parse(texts[i], &address, &why));
        assert_non_null(strstr(why.message, texts[i]));
    }
}

TEST(ipv6_text_reads_as_the_c_library_reads_it) {
    static const char *const pieces[] = {
        "0:", "1:", "ffff:", "Ab:", "0:0:", ":", "::", "7", "1.2.3.4", "12345"};
    rng random = {1};
    int accepted = 0;
    for (int trial = 0; trial < 100000; trial++) {
        char host[100] = "";
        for (size_t left = rng_below(&random, 10), length = 0; left > 0; left--) {
            const char *piece = pieces[rng_below(&random, COUNT_OF(pieces))];
            length += (size_t)snprintf(host + length, sizeof host - length, "%s", piece);
        }
        char text[128];
        (void)snprintf(text, sizeof text, "[%s]:1", host);
        uint8_t expected[16];
        net_address address;
        bool is_valid = inet_pton(AF_INET6, host, expected) == 1;
        if (address_parse(text, &address, NULL) != is_valid) {
            fail_msg("%s should be %s", text, is_valid ? "accepted" : "refused");
        }
        if (is_valid) {
            accepted++;
            net_address again;
            uint8_t bytes[16];
            address_ipv6_bytes(&address, bytes);
            assert_memory_equal(bytes, expected, sizeof bytes);
            assert_true(address_parse(address_format(&address, text), &again, NULL));
            assert_true(address_equal(&address, &again));
        }
    }
    assert_true(accepted > 1000);
}

TEST(an_ipv4_peer_is_the_same_through_either_kind_of_socket) {
    net_address address;
    assert_true(address_parse("192.0.2.1:7777", &address, NULL));
    for (int ipv6_socket = 0; ipv6_socket < 2; ipv6_socket++) {
        struct sockaddr_storage storage;
        (void)address_to_socket(&address, ipv6_socket, &storage);
        assert_int_equal(storage.ss_family, ipv6_socket ? AF_INET6 : AF_INET);
        net_address back = address_from_socket((const struct sockaddr *)&storage);
        assert_true(address_equal(&address, &back));
    }
}

TEST(a_lookup_agrees_with_a_plain_array) {
    uint64_t values[500] = {0};
    size_t count = 0;
    lookup table = {0};
    rng random = {2};
    for (uint64_t step = 1; step < 100000; step++) {
        uint32_t id = rng_below(&random, COUNT_OF(values));
        const uint64_t *found = lookup_find(&table, key_of_id(id));
        assert_int_equal(found ? *found : 0, values[id]);
        count -= values[id] != 0;
        values[id] = rng_below(&random, 2) ? step : 0;
        count += values[id] != 0;
        if (values[id]) {
            lookup_set(&table, key_of_id(id), step);
        } else {
            lookup_remove(&table, key_of_id(id));
        }
        assert_int_equal(table.count, count);
    }
    lookup_free(&table);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(addresses_are_written_in_their_canonical_form),
        cmocka_unit_test(malformed_addresses_are_refused_by_name),
        cmocka_unit_test(ipv6_text_reads_as_the_c_library_reads_it),
        cmocka_unit_test(an_ipv4_peer_is_the_same_through_either_kind_of_socket),
        cmocka_unit_test(a_lookup_agrees_with_a_plain_array),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
