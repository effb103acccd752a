# From the root of the repository: docker build -f deploy/Dockerfile -t your-job .
FROM rust:1-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --package hustings-cli

FROM debian:bookworm-slim
COPY --from=build /source/target/release/hustings /usr/local/bin/hustings
# Put your own job here.
COPY --chmod=755 samples/job.sh /job
USER 65532
# The node passes signals on and reaps orphans, so it needs no init before it.
ENTRYPOINT ["hustings", "node"]
CMD ["--", "/job"]
