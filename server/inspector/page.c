// Embeds the files that rules.mk lists, and finds them by path.
#include "server/inspector/page.h"

#include "common/base/memory.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

#ifndef WEB_FILES
#define WEB_FILES // for tools that read this file without the Makefile's flags
#endif

// Each file is its path with a terminator, its size in four bytes, and its bytes. An empty path ends them.
#define WEB_FILE(name) ".asciz \"/" name "\"\n.4byte 2f - 1f\n1: .incbin \"server/inspector/" name "\"\n2:\n"
__asm__(".pushsection .rodata\n.balign 8\nweb_files:\n" WEB_FILES ".byte 0\n.popsection");
extern const char web_files[] __attribute__((visibility("hidden")));

static const char *content_type_of(const char *path) {
    static const char *const types[][2] = {{".html", "text/html; charset=utf-8"},
                                           {".js", "text/javascript; charset=utf-8"},
                                           {".css", "text/css; charset=utf-8"},
                                           {".svg", "image/svg+xml"},
                                           {".png", "image/png"}};
    const char *extension = strrchr(path, '.');
    for (size_t i = 0; extension && i < COUNT_OF(types); i++) {
        if (strcmp(extension, types[i][0]) == 0) {
            return types[i][1];
        }
    }
    return "application/octet-stream";
}

bool page_find_file(const char *path, page_file *file) {
    const char *wanted = strcmp(path, "/") == 0 ? "/index.html" : path;
    for (const char *name = web_files; name[0];) {
        uint32_t size = 0;
        const char *header = name + strlen(name) + 1;
        memcpy(&size, header, sizeof size);
        const char *bytes = header + sizeof size;
        if (strcmp(name, wanted) == 0) {
            *file = (page_file){content_type_of(name), (const uint8_t *)bytes, size};
            (void)snprintf(file->tag, sizeof file->tag, "\"%016" PRIx64 "\"", XXH3_64bits(bytes, size));
            return true;
        }
        name = bytes + size;
    }
    return false;
}

// The header is a list, and a proxy that compresses puts W/ before a tag.
bool page_file_is_known(const page_file *file, const char *if_none_match) {
    return if_none_match && (strstr(if_none_match, file->tag) || strcmp(if_none_match, "*") == 0);
}

char *page_link(const char *address, const char *token) {
    size_t length = strlen(address);
    length -= length > 0 && address[length - 1] == '/';
    size_t capacity = sizeof "http:///#token=" + length + 3 * strlen(token);
    char *link = memory_alloc(capacity);
    char *end = link + snprintf(link, capacity, "%s%.*s/#token=", strstr(address, "://") ? "" : "http://",
                                (int)length, address);
    for (const unsigned char *next = (const unsigned char *)token; *next; next++) {
        bool is_plain = isalnum(*next) || strchr("-_", *next);
        end += snprintf(end, sizeof "%00", is_plain ? "%c" : "%%%02X", *next);
    }
    return link;
}
