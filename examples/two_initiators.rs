//! Why "build a tree with echo, then elect on the tree" is no election: two initiators grow two
//! trees, and each tree elects a leader.

use hustings::algorithms::{Echo, EchoExtinction, Then, Tree};
use hustings::{AnyAlgorithm, Error, Initiators, Run};

#[tokio::main]
async fn main() -> Result<(), Error> {
    let tempting = Then::on_tree(Echo, Tree::default());
    let sound = Then::on_tree(EchoExtinction, Tree::default());

    assert_eq!(
        leaders("Echo from one node, then the tree election", tempting.clone(), 1).await?,
        1
    );
    // Where the two waves meet, each takes the other's explorers for its own, and stops.
    assert_eq!(leaders("The same from two nodes", tempting, 2).await?, 2);
    // Tags tell the waves apart, but choosing between them is already an election.
    assert_eq!(leaders("From two nodes, with extinction", sound, 2).await?, 1);
    Ok(())
}

async fn leaders(
    title: &str,
    algorithm: impl Into<AnyAlgorithm>,
    initiators: usize,
) -> Result<usize, Error> {
    let run = Run::new(algorithm).topology("grid:5x5".parse()?).seed(1);
    // Checked, an echo with two initiators would be refused before it ran.
    let report = run.initiators(Initiators::Count(initiators)).unchecked().await?;
    println!("{title}: {}", report.verdict);
    for violation in &report.violations {
        println!("  {violation}");
    }
    Ok(report.leaders)
}
