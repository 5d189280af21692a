// The inspector's files, which are built into the program, and the link that opens them.
#pragma once

#include "common/base/bytes.h"

// What the page may load and run: its own files, and nothing inline.
#define PAGE_SECURITY_POLICY                                                                                 \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "    \
    "worker-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

typedef struct {
    const char *content_type;
    const uint8_t *bytes;
    size_t size;
    char tag[sizeof "\"0123456789abcdef\""]; // for ETag; it follows from the bytes
} page_file;

// `path` is that of a request; "/" is index.html. False when the page has no such file.
bool page_find_file(const char *path, page_file *file);
// Whether an If-None-Match header, which may be NULL, says that the reader has this file already.
bool page_file_is_known(const page_file *file, const char *if_none_match);

// `address` is HOST:PORT or a URL. The token goes in the fragment, which a browser sends to nobody.
// Free the result.
char *page_link(const char *address, const char *token);
