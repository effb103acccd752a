//! The lock machines in a small world, driven by script, by seed and by the checker.

mod exhaustive;
mod scenarios;
mod seeded;
mod world;
