# From the root of the repository: docker build -f deploy/Dockerfile -t your-job .
FROM rust:1-bookworm AS build
# The client of etcd needs these to build.
RUN apt-get update && apt-get install -y --no-install-recommends libprotobuf-dev protobuf-compiler
WORKDIR /source
COPY . .
RUN cargo build --release --locked --package hustings-cli --features etcd,kubernetes,postgres

FROM debian:bookworm-slim
# A store's certificate is verified against these, unless its settings name another authority.
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /source/target/release/hustings /usr/local/bin/hustings
# Put your own job here.
COPY --chmod=755 samples/job.sh /job
USER 65532
# The node passes signals on and reaps orphans, so it needs no init before it.
ENTRYPOINT ["hustings", "node"]
CMD ["--", "/job"]
