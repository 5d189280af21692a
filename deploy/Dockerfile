# The server, its tools and the example worlds. From the root of the repository:
#   docker build -f deploy/Dockerfile -t farfield .
# See docs/operating.md.
FROM debian:12-slim AS build
WORKDIR /source
COPY scripts/install-packages scripts/packages.txt scripts/
RUN scripts/install-packages build
COPY . .
RUN make -j"$(nproc)" install DESTDIR=/stage

FROM debian:12-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates tini \
        libcurl4 libdw1 libelf1 libmicrohttpd12 libpng16-16 libsodium23 libuv1 libxxhash0 libzstd1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --no-create-home --shell /usr/sbin/nologin farfield \
    && install -d -o farfield -g farfield -m 700 /data
COPY --from=build /stage/usr/local /usr/local
# By number, so that Kubernetes can see that it is not root.
USER 10001:10001
ENV FARFIELD_WORLD=/usr/local/share/farfield/examples/example.json \
    FARFIELD_DATA=/data \
    FARFIELD_BIND=0.0.0.0:27500
VOLUME /data
EXPOSE 27500/udp
HEALTHCHECK --start-period=60s CMD ["farfield", "ctl", "--data", "/data", "health", "--timeout", "10"]
# Process 1 cannot end itself with a signal, as a server does after a crash or a hang, so tini takes that place.
ENTRYPOINT ["tini", "-s", "--", "farfield"]
CMD ["serve"]
