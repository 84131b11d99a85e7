# From the repository's root: docker build --file deploy/docker/Dockerfile --tag weir .
FROM debian:12-slim AS build
COPY . /src
RUN /src/dev package

FROM debian:12-slim
COPY --from=build /src/build/weir_*.deb /tmp/
RUN useradd --uid 9999 --user-group --home-dir /var/lib/weir --shell /usr/sbin/nologin weir \
 && apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates /tmp/weir_*.deb \
 && rm -rf /tmp/weir_*.deb /var/lib/apt/lists/* \
 && install --directory --owner weir --group weir /var/lib/weir /run/keys /run/scrape
COPY deploy/docker/flink-conf.yaml /etc/weir/
USER 9999:9999
WORKDIR /var/lib/weir
# Data, control, REST and Prometheus.
EXPOSE 6121 6123 8081 9249
HEALTHCHECK --interval=10s --timeout=10s CMD ["weir", "health", "ready"]
CMD ["weir-jobmanager"]
