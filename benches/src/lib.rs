//! What the benchmarks share. Each is a binary under `src/bin`, run by a `just` recipe.
