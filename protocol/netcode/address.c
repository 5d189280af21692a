// Addresses as text, read and written here so that every platform agrees on them.
#include "protocol/netcode/address.h"

#include <stdio.h>
#include <string.h>

enum {
    GROUPS = 8
};

static const uint8_t MAPPED_PREFIX[12] = {[10] = 0xff, [11] = 0xff};

net_address address_ipv4(const uint8_t bytes[4], uint16_t port) {
    return (net_address){{bytes[0], bytes[1], bytes[2], bytes[3]}, port, ADDRESS_IPV4};
}

net_address address_ipv6(const uint8_t bytes[16], uint16_t port) {
    if (memcmp(bytes, MAPPED_PREFIX, sizeof MAPPED_PREFIX) == 0) {
        return address_ipv4(bytes + sizeof MAPPED_PREFIX, port);
    }
    net_address address = {.port = port, .family = ADDRESS_IPV6};
    memcpy(address.bytes, bytes, sizeof address.bytes);
    return address;
}

void address_ipv6_bytes(const net_address *address, uint8_t bytes[16]) {
    if (address->family == ADDRESS_IPV4) {
        memcpy(bytes, MAPPED_PREFIX, sizeof MAPPED_PREFIX);
        memcpy(bytes + sizeof MAPPED_PREFIX, address->bytes, 4);
    } else {
        memcpy(bytes, address->bytes, sizeof address->bytes);
    }
}

static int digit_value(char digit) {
    if (digit >= '0' && digit <= '9') {
        return digit - '0';
    }
    int lower = digit | 0x20;
    return digit >= 'A' && lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

// Takes at least one digit and at most `most_digits`.
static bool take_number(const char **text, int base, int most_digits, int *value) {
    int digits = 0;
    *value = 0;
    for (; digits < most_digits; digits++, (*text)++) {
        int digit = digit_value(**text);
        if (digit < 0 || digit >= base) {
            break;
        }
        *value = *value * base + digit;
    }
    return digits > 0;
}

static bool take_text(const char **text, const char *wanted) {
    size_t length = strlen(wanted);
    if (strncmp(*text, wanted, length) != 0) {
        return false;
    }
    *text += length;
    return true;
}

static bool take_ipv4(const char **text, uint8_t bytes[4]) {
    for (int i = 0; i < 4; i++) {
        int value = 0;
        if (i > 0 && !take_text(text, ".")) {
            return false;
        }
        const char *start = *text;
        // Some tools read a leading zero as octal, so it is refused rather than guessed at.
        if (!take_number(text, 10, 3, &value) || value > UINT8_MAX || (*start == '0' && *text > start + 1)) {
            return false;
        }
        bytes[i] = (uint8_t)value;
    }
    return true;
}

// Takes groups joined by single colons, and returns how many bytes they made, or -1.
static int take_groups(const char **text, bool *dotted, uint8_t bytes[16]) {
    int size = 0;
    while (digit_value(**text) >= 0) {
        const char *ahead = *text;
        if (size <= 12 && take_ipv4(&ahead, bytes + size)) {
            *text = ahead;
            *dotted = true;
            return size + 4;
        }
        int value = 0;
        if (size == 16 || !take_number(text, 16, 4, &value)) {
            return -1;
        }
        bytes[size++] = (uint8_t)(value >> 8);
        bytes[size++] = (uint8_t)value;
        if (**text != ':' || digit_value((*text)[1]) < 0) {
            break;
        }
        (*text)++;
    }
    return size;
}

static bool take_ipv6(const char **text, uint8_t bytes[16]) {
    bool dotted = false;
    int head = take_groups(text, &dotted, bytes);
    if (head < 0 || dotted || !take_text(text, "::")) {
        return head == 16;
    }
    uint8_t rest[16];
    int tail = take_groups(text, &dotted, rest);
    if (tail < 0 || head + tail >= 16) {
        return false;
    }
    memset(bytes + head, 0, (size_t)(16 - head));
    memcpy(bytes + 16 - tail, rest, (size_t)tail);
    return true;
}

bool address_parse(const char *text, net_address *address, failure *why) {
    const char *at = text;
    uint8_t bytes[16] = {127, 0, 0, 1};
    bool ipv6 = take_text(&at, "[");
    bool has_host = ipv6 ? take_ipv6(&at, bytes) && take_text(&at, "]")
                         : take_text(&at, "localhost") || take_ipv4(&at, bytes);
    if (!has_host || (*at != ':' && *at != '\0')) {
        return refuse(why, FAILURE_INVALID, "",
                      "\"%.80s\" is not an address such as 192.0.2.1:7777 or [2001:db8::1]:7777", text);
    }
    int port = 0;
    if (!take_text(&at, ":") || !take_number(&at, 10, 5, &port) || port > UINT16_MAX || *at != '\0') {
        return refuse(why, FAILURE_INVALID, "", "\"%.80s\" must end in a colon and a port from 0 to 65535",
                      text);
    }
    *address = ipv6 ? address_ipv6(bytes, (uint16_t)port) : address_ipv4(bytes, (uint16_t)port);
    return true;
}

static unsigned group_at(const net_address *address, size_t index) {
    return (unsigned)address->bytes[2 * index] << 8 | address->bytes[2 * index + 1];
}

static void format_ipv6(const net_address *address, char text[ADDRESS_TEXT_BYTES]) {
    // The first of the longest runs of zeros is left out, unless it is a single group.
    size_t gap = GROUPS;
    size_t gap_length = 1;
    for (size_t i = 0, run = 0; i < GROUPS; i++) {
        run = group_at(address, i) == 0 ? run + 1 : 0;
        if (run > gap_length) {
            gap = i + 1 - run;
            gap_length = run;
        }
    }
    size_t length = 0;
    text[length++] = '[';
    for (size_t i = 0; i < GROUPS; i++) {
        if (i == gap) {
            text[length++] = ':';
            text[length++] = ':';
            i += gap_length - 1;
        } else {
            const char *colon = i > 0 && text[length - 1] != ':' ? ":" : "";
            length += (size_t)snprintf(text + length, ADDRESS_TEXT_BYTES - length, "%s%x", colon,
                                       group_at(address, i));
        }
    }
    (void)snprintf(text + length, ADDRESS_TEXT_BYTES - length, "]:%d", address->port);
}

char *address_format(const net_address *address, char text[ADDRESS_TEXT_BYTES]) {
    const uint8_t *bytes = address->bytes;
    if (address->family == ADDRESS_IPV6) {
        format_ipv6(address, text);
    } else {
        (void)snprintf(text, ADDRESS_TEXT_BYTES, "%d.%d.%d.%d:%d", bytes[0], bytes[1], bytes[2], bytes[3],
                       address->port);
    }
    return text;
}

bool address_equal(const net_address *a, const net_address *b) {
    return a->family == b->family && a->port == b->port && memcmp(a->bytes, b->bytes, sizeof a->bytes) == 0;
}

bool address_is_any(const net_address *address) {
    static const uint8_t zeros[16] = {0};
    return memcmp(address->bytes, zeros, sizeof zeros) == 0;
}

bool address_is_loopback(const net_address *address) {
    static const uint8_t ipv6_loopback[16] = {[15] = 1};
    return address->family == ADDRESS_IPV4 ? address->bytes[0] == 127
                                           : memcmp(address->bytes, ipv6_loopback, sizeof ipv6_loopback) == 0;
}
