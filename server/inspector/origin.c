// Follows Fetch Metadata (W3C), and falls back on Origin (RFC 6454).
#include "server/inspector/origin.h"

#include <string.h>
#include <strings.h>

// Browsers send Sec-Fetch-Site over TLS and to loopback, and no page can forge it. It comes first because
// it holds behind a proxy, which may rewrite Host. Programs other than browsers send neither header.
bool origin_is_foreign(const char *fetch_site, const char *origin, const char *host) {
    if (fetch_site) {
        return strcmp(fetch_site, "same-origin") != 0 && strcmp(fetch_site, "none") != 0;
    }
    if (!origin) {
        return false;
    }
    const char *authority = strstr(origin, "://");
    return !authority || !host || strcasecmp(authority + strlen("://"), host) != 0;
}
