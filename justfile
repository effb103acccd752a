# Not --all-features, which would also build the peers of the benchmarks.
stores := "--features hustings-cli/etcd,hustings-cli/kubernetes,hustings-cli/postgres,examples/etcd,examples/kubernetes,examples/postgres"

# List the recipes
default:
    @just --list --unsorted

# Run the tests
test:
    cargo test --workspace

# Run them, and then those of the optional features. That needs the programs that .ci/run installs
test-all: test test-features

# Run only the tests of the optional features. The flags are Cargo's, such as --no-run
test-features *flags:
    cargo build --workspace {{ stores }} --examples
    cargo test --workspace {{ stores }} {{ flags }} --test stores --test on_stores --test on_servers
    cargo test --workspace {{ stores }} {{ flags }} --test network -- --include-ignored tls:: wall_clock::

# Read the real network files in a folder, against the answers in its expected.json
test-corpus folder:
    HUSTINGS_CORPUS="$(realpath {{ folder }})" cargo test --workspace --lib --test lab -- --ignored real_files every_reference_network

# Check formatting, lints and the API docs, with warnings denied
lint:
    cargo fmt --all --check
    cargo clippy --workspace --all-targets --all-features -- -D warnings
    RUSTDOCFLAGS="-D warnings" cargo doc --workspace --all-features --no-deps

# Lint and type-check the replay page's JavaScript
lint-page: page-tools
    npm --prefix crates/hustings-view run lint

# Lint and type-check the starters in samples/, and the script of the wheel
lint-samples: page-tools python-tools
    target/tools/python/bin/ruff check --no-cache samples wheel
    PYTHONPATH=target/tools/python python3 -m mypy --strict --cache-dir target/mypy samples/*.py wheel/*.py
    crates/hustings-view/node_modules/.bin/eslint --max-warnings 0 --config crates/hustings-view/eslint.config.js samples
    crates/hustings-view/node_modules/.bin/tsc --checkJs --noEmit --strict --skipLibCheck --module nodenext --types node --typeRoots crates/hustings-view/node_modules/@types samples/ring.mjs

# Test the replay page in headless Chromium
browser: page-tools command
    npm --prefix crates/hustings-view test

# Count the frames a second at which the replay page plays a run of 400 nodes
bench-page: page-tools command
    node crates/hustings-view/browser/frames.js

# Build the lab as a folder of static files, target/site; needs Node.js, and Rust's wasm32 target or micromamba
site: site-tools
    site/with-wasm node site/build/main.js

# Lint and type-check the site, and the Rust that only it has
lint-site: site-tools python-tools
    npm --prefix site run lint
    target/tools/python/bin/ruff check --no-cache site/worker
    PYTHONPATH=target/tools/python python3 -m mypy --strict --cache-dir target/mypy site/worker/process.py
    rustfmt --check --edition 2024 site/bindgen/main.rs
    site/with-wasm cargo clippy --locked --package site --lib --examples --target wasm32-unknown-unknown --target-dir target/wasm -- -D warnings

# Test the site in headless Chromium and Firefox, which leave pictures in target/site-screenshots
test-site: site command
    npm --prefix site test

# Time the site's first replay, and its grade of samples/ring.py beside the command's
bench-site rounds="5": site
    cargo build --release --package hustings-cli
    HUSTINGS=target/release/hustings node site/tests/bench.js {{ rounds }}

[private]
site-tools:
    cd site && [ node_modules -nt package-lock.json ] || npm ci --no-audit --no-fund

# Make the pictures in docs/images again
pictures: page-tools
    cargo run -- compare lelann,chang-roberts,hirschberg-sinclair,franklin,peterson --seed 1 --svg docs/images/rings.svg
    -cargo run -- compare raft-election --sizes 5 --runs 1000 --seed 1 --stagger 1s --crash leader@3s --delay uniform:5ms..10ms --set heartbeat=half --vary timeout=150ms..150ms,150ms..155ms,150ms..200ms,12ms..24ms --cdf failover_ms --svg docs/images/failover.svg
    node crates/hustings-view/browser/picture.js docs/images/replay.png 120 ghs --topology grid:6x3 --seed 7
    node crates/hustings-view/browser/picture.js docs/images/raft.png 100 raft-election --partition leader@500ms..1200ms --until 2s --seed 7

[private]
python-tools:
    [ -x target/tools/python/bin/mypy ] || python3 -m pip install --quiet --target target/tools/python ruff==0.17.8 mypy==2.5.0

[private]
page-tools:
    cd crates/hustings-view && [ node_modules -nt package-lock.json ] || npm ci --no-audit --no-fund

# Check the files in deploy/; needs etcd, kube-apiserver, kubectl, openssl and systemd-analyze
check-recipes: command
    deploy/check "${HUSTINGS:-target/debug/hustings}"

# Build the command, unless HUSTINGS names one
[private]
command:
    [ -n "${HUSTINGS:-}" ] || cargo build --package hustings-cli

# Run every example to its end
examples:
    cargo build --workspace --examples
    for file in examples/*.rs; do "target/debug/examples/$(basename "$file" .rs)" || exit 1; done

# Package the crates and build the packages, in a new folder: Cargo would reuse what it unpacked from an old one
package:
    CARGO_PROFILE_DEV_DEBUG=false cargo package --workspace --exclude benches --exclude examples --exclude site --exclude testbed --exclude tests --target-dir "$(mktemp -d)"

# Build the command, with every store, as a Python wheel in target/wheels; needs protoc
wheel:
    [ -x target/tools/wheel/bin/maturin ] || python3 -m pip install --quiet --target target/tools/wheel maturin==1.17.3 ziglang==0.17.1
    python3 wheel/licences.py > wheel/THIRD-PARTY-LICENSES
    rm -rf target/wheels
    cd wheel && PYTHONPATH="$PWD/../target/tools/wheel" ../target/tools/wheel/bin/maturin build --release --locked --zig --out ../target/wheels

# Install that wheel in a new virtual environment with no Rust, and use it; needs etcd
test-wheel: wheel
    wheel/check target/wheels/hustings-*.whl

# Check that the crates build with the oldest Rust that they promise, which must be first on the path
check-oldest-rust:
    rustc --version | grep -F "rustc $(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)."
    cargo check --locked --package hustings-cli --target-dir target/oldest-rust

# Make many varied runs of every algorithm, and of those under chaos
soak runs="20000":
    RUNS={{ runs }} cargo test --package tests --test lab -- a_thousand_varied_runs faults::elections

# Count the messages of the sifting election, up to this many dimensions
sift dimensions="16":
    DIMENSIONS={{ dimensions }} cargo test --package hustings-algorithms --lib sifting -- --nocapture

# Run the service under seeded faults: a range of seeds, or one to print its steps
simulate seeds="0..100000":
    SEEDS={{ seeds }} cargo test --release --package hustings-proto --lib every_promise_holds -- --nocapture

# Kill, pause and partition real processes, on three fully linked nodes and on five in a ring, and clients that lock a key
chaos rounds="200" seed="1":
    ROUNDS={{ rounds }} SEED={{ seed }} cargo test --package testbed --test workers chaos -- --nocapture
    ROUNDS={{ rounds }} SEED={{ seed }} cargo test --package hustings-cli --test node chaos:: -- --nocapture

# Replace three nodes of the earlier release at this path, one by one, under a running job
upgrade-from binary:
    OLD_BINARY={{ absolute_path(binary) }} cargo test --package hustings-cli --test node upgrade -- --ignored --nocapture

# Search every run of the service's lease and locks, in larger scopes than the tests do
check-service:
    cargo test --release --package hustings-proto --lib exhaustive -- --ignored --nocapture

# Compare the checker with stateright
bench-check nodes="8":
    cargo run --release --package benches --features stateright --bin check -- {{ nodes }}

# Compare a protocol in Python with a bare loop that exchanges the same lines
bench-exec:
    cargo run --release --package benches --bin exec

# Time the grading of a class of 60
bench-class:
    cargo build --release --package hustings-cli
    cargo run --release --package benches --bin class -- target/release/hustings

# Compare the command's three ways to run with bare tokio and with actix; needs GNU time
bench nodes="200000":
    cargo build --release --package hustings-cli
    cargo run --release --package benches --features actix --bin ring -- target/release/hustings {{ nodes }}

# Measure the service's locks beside tokio's Mutex, and its idle traffic
bench-service:
    cargo bench --package hustings-service --bench costs

# Measure runs on a million nodes, and a sweep on one core and on two
bench-scale:
    cargo run --release --package benches --bin scale

# Measure takeover, hand-over, locks and memory beside a three-member etcd; needs etcd and protoc
bench-cluster rounds="15":
    cargo build --release --package hustings-cli
    cargo run --release --package testbed --features etcd --bin cluster -- {{ rounds }}

# Measure keys beside etcd's locks, 100,000 keys on 100 nodes, and clients that come and go or wait; needs etcd and protoc
bench-keys rounds="7" clients="100000":
    cargo build --release --package hustings-cli
    cargo run --release --package testbed --features etcd --bin cluster -- keys {{ rounds }}
    cargo run --release --package testbed --features etcd --bin cluster -- fleet clients {{ rounds }}
    cargo run --release --package testbed --features etcd --bin cluster -- fleet members {{ rounds }}
    cargo run --release --package testbed --features etcd --bin cluster -- clients {{ clients }}
    cargo run --release --package testbed --features etcd --bin cluster -- crowd 4000 100

# Measure keys on etcd, PostgreSQL and Kubernetes beside their own locks, or just the part `throughput`; needs what test-all does
bench-stores part="":
    cargo bench --profile release --package hustings-service --all-features --bench stores -- {{ part }}
