# From the repository's root: docker build -f deploy/Dockerfile -t teardown:0.1.0 .
FROM rust:1.95-trixie AS build
COPY . /src
RUN cargo install --locked --path /src/teardown-cli --root /out

FROM debian:trixie-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /out/bin/teardown /usr/local/bin/teardown
USER 65532:65532
ENTRYPOINT ["teardown"]
