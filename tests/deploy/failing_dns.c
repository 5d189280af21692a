// Preloaded into a server: the resolver is out of reach while the file $DNS_DOWN_WHILE exists, and otherwise
// knows the one name play.test. No real look-up is made.
#include <dlfcn.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef int resolver(const char *, const char *, const struct addrinfo *, struct addrinfo **);

int getaddrinfo(const char *name, const char *service, const struct addrinfo *req, struct addrinfo **pai) {
    const char *path = getenv("DNS_DOWN_WHILE");
    if (path && access(path, F_OK) == 0) {
        return EAI_AGAIN;
    }
    if (strcmp(name, "play.test") != 0) {
        return EAI_NONAME;
    }
    resolver *real;
    void *symbol = dlsym(RTLD_NEXT, "getaddrinfo");
    memcpy(&real, &symbol, sizeof real);
    return real("127.0.0.8", service, req, pai);
}
