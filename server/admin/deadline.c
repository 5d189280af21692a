// Reads and checks the deadline of a request.
#include "server/admin/deadline.h"

#include "server/admin/admin.h"
#include "server/json/json.h"

#include <inttypes.h>
#include <sodium.h>

void instance_draw(char instance[INSTANCE_TEXT_BYTES]) {
    uint8_t random[INSTANCE_TEXT_BYTES / 2];
    randombytes_buf(random, sizeof random);
    (void)sodium_bin2hex(instance, INSTANCE_TEXT_BYTES, random, sizeof random);
}

bool deadline_read(const char *text, const char *instance, uint64_t *deadline_ms, failure *why) {
    size_t length = strcspn(text, "/");
    if (!text[length] || !text_to_unsigned(text + length + 1, 1, UINT64_MAX, deadline_ms, why)) {
        return refuse(why, FAILURE_INVALID, ADMIN_DEADLINE_HEADER,
                      ADMIN_DEADLINE_HEADER ": expected INSTANCE/MILLISECONDS, as in " ADMIN_CLOCK_HEADER);
    }
    if (length != strlen(instance) || strncmp(text, instance, length) != 0) {
        return refuse(why, FAILURE_CONFLICT, ADMIN_DEADLINE_HEADER,
                      "the request was meant for a server that has since stopped, so nothing was done");
    }
    return true;
}

bool deadline_check(uint64_t deadline_ms, uint64_t now_ms, failure *why) {
    return deadline_ms == 0 || now_ms <= deadline_ms ||
           refuse(why, FAILURE_CONFLICT, ADMIN_DEADLINE_HEADER,
                  "the server came to the request %" PRIu64 " ms after its deadline, so nothing was done",
                  now_ms - deadline_ms);
}
