//! The two programs of `docs/service-tutorial.md`. Only the second takes arguments.

mod one_key;
mod replica;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    if std::env::args().len() == 1 { one_key::main() } else { replica::main() }
}
