// Tells the requests that a browser makes for another site's page from all others.
#pragma once

#include <stdbool.h>

// Takes the headers Sec-Fetch-Site, Origin and Host, each of which may be NULL.
bool origin_is_foreign(const char *fetch_site, const char *origin, const char *host);
