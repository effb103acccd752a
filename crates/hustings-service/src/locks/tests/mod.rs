//! The lock machines in a small world, driven by script and by seed.

mod scenarios;
mod seeded;
mod world;
