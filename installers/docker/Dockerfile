# tempa-server. From the top of the checkout: docker build -f installers/docker/Dockerfile .
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --locked --release --bin tempa-server

FROM debian:bookworm-slim
RUN apt-get update \
  && apt-get install -y --no-install-recommends ca-certificates curl \
  && rm -rf /var/lib/apt/lists/* \
  && groupadd --gid 10001 tempa-server \
  && useradd --uid 10001 --gid 10001 --home-dir /var/lib/tempa-server --shell /usr/sbin/nologin tempa-server \
  && install -d -m 700 -o 10001 -g 10001 /var/lib/tempa-server
COPY --from=build /src/target/release/tempa-server /usr/local/bin/

# It refuses to start until it has TEMPA_PUBLIC_URL, and a certificate or TEMPA_BEHIND_HTTPS_PROXY.
ENV TEMPA_DATA=/var/lib/tempa-server TEMPA_LISTEN=0.0.0.0:7420
USER 10001:10001
VOLUME /var/lib/tempa-server
EXPOSE 7420
# A certificate names the public address, so it cannot be checked on loopback.
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s \
  CMD curl -fsS --insecure --noproxy '*' "http${TEMPA_TLS_CERT:+s}://127.0.0.1:${TEMPA_LISTEN##*:}/readyz" || exit 1
ENTRYPOINT ["tempa-server"]
