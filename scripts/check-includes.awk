# Checks that the named files' includes point one way, and that only the outer layers use files,
# sockets and clocks. Paths start at the top of the project.

# A layer may include those just below it, and whatever they may.
function layer(name, just_below,    parts, i, other) {
    layers[name]
    may[name, name] = 1
    for (i = split(just_below, parts, " "); i > 0; i--)
        for (other in layers)
            if (may[parts[i], other])
                may[name, other] = 1
}

BEGIN {
    layer("common", "")
    layer("protocol", "common")
    layer("protocol/socket", "protocol")
    layer("protocol/client", "protocol/socket")
    layer("server/include", "common")
    layer("server/sim", "server/include")
    layer("server/legacy", "server/sim")
    layer("server/trace", "server/legacy")
    layer("server/replication", "server/sim protocol")
    layer("server/journal", "server/trace")
    layer("server/gateway", "server/replication")
    layer("server/json", "common")
    layer("server/config", "server/json server/journal server/replication")
    layer("server/host", "server/journal server/gateway")
    layer("server/admin", "server/host server/config")
    layer("server/inspector", "common")
    layer("server/os", "server/trace server/json protocol/socket")
    layer("server/assets", "server/os server/config")
    layer("server/modules", "server/assets")
    layer("server/storage", "server/modules server/admin")
    layer("server/serve", "server/storage server/inspector")
    layer("server/cli", "server/serve protocol/client")
    layer("server/examples", "")

    # Who may include the headers that show the inside of something. The first two are for sources alone,
    # so that no header passes them on.
    only_for["server/sim/world_state.h"] = "^server/sim/(save/)?[^/]*[.]c$"
    only_for["server/sim/game/state.h"] = "^server/sim/game/[^/]*[.]c$"
    only_for["server/sim/world_edit.h"] = "^server/sim/"

    outer_layers = "^(protocol/(socket|client)|server/(os|assets|modules|storage|serve|cli))$"
    system_headers = "^(uv|microhttpd|unistd|fcntl|dirent|dlfcn|poll|netdb|" \
        "sys/(socket|stat|file|time|timerfd|epoll))[.]h$"

    # A public header is included by its installed name.
    for (i = 1; i < ARGC; i++)
        if (match(ARGV[i], /\/include\/farfield\//))
            public[substr(ARGV[i], RSTART + length("/include/"))] = ARGV[i]
}

function layer_of(path,    name, longest) {
    # It finds 0.1.0's files on disk, for the layer that finds today's.
    if (path ~ /^server\/legacy\/files[.]/)
        return "server/assets"
    longest = ""
    for (name in layers)
        if (index(path, name "/") == 1 && length(name) > length(longest))
            longest = name
    return longest
}

function complain(message) {
    printf "%s:%d: %s\n", FILENAME, FNR, message
    failed = 1
}

FNR == 1 && (own = layer_of(FILENAME)) == "" {
    complain("this folder is not a layer in scripts/check-includes.awk")
}

# An example game is written as anyone's would be: it has the public headers, and its own.
own == "server/examples" && /^[ \t]*#[ \t]*include[ \t]*["<]/ {
    split($0, parts, /["<>]/)
    if (parts[2] ~ /^([.][.]\/)*(common|protocol|server)\/|^[.][.]\/.*\//)
        complain("a game may include only public headers and its own, not " parts[2])
    next
}

own != "" && /^[ \t]*#[ \t]*include[ \t]*["<]/ {
    split($0, parts, /["<>]/)
    header = parts[2] in public ? public[parts[2]] : parts[2]
    target = layer_of(header)
    if (header ~ /[.][.]\// || (target == "" && $0 ~ /include[ \t]*"/))
        complain(header " is not a path from the top of the project to a layer")
    else if (target != "" && !may[own, target])
        complain(own " may not include " header)
    else if (header in only_for && FILENAME !~ only_for[header])
        complain(header " is closed to this file")
    else if (header ~ system_headers && own !~ outer_layers)
        complain(own " may not include <" header ">: files, sockets and clocks belong to the outer layers")
}

END {
    exit failed
}
