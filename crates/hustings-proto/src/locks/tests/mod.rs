//! The lock machines in a small world, driven by script, by seed and by the checker.

mod exhaustive;
mod large;
mod scenarios;
mod seeded;
mod world;
