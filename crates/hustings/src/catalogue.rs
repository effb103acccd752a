//! The algorithms that ship, by name.
//!
//! ```
//! let algorithm = hustings::catalogue::find("chang-roberts")?;
//! let report = hustings::Run::new(algorithm).inline()?;
//! assert!(report.is_ok());
//! # Ok::<(), hustings::Error>(())
//! ```

use hustings_algorithms::explanation;

use crate::algorithms::*;
use crate::{AnyAlgorithm, Refusal};

/// Other names, each with the one that it stands for.
const ALIASES: [(&str, &str); 1] = [("dolev", "peterson")];

/// Every algorithm with its default parameters, family by family.
pub fn all() -> Vec<AnyAlgorithm> {
    vec![
        // Rings
        AnyAlgorithm::from(LeLann),
        AnyAlgorithm::from(ChangRoberts),
        AnyAlgorithm::from(HirschbergSinclair),
        AnyAlgorithm::from(Franklin),
        AnyAlgorithm::from(Peterson),
        AnyAlgorithm::from(PetersonAlternating),
        AnyAlgorithm::from(PetersonFibonacci),
        AnyAlgorithm::from(TimeSlice::default()),
        AnyAlgorithm::from(VariableSpeeds),
        AnyAlgorithm::from(CoinFlip),
        AnyAlgorithm::from(ItaiRodeh::default()),
        AnyAlgorithm::from(MonteCarlo::default()),
        // Trees and general graphs
        AnyAlgorithm::from(Tree::default()),
        AnyAlgorithm::from(Echo),
        AnyAlgorithm::from(EchoAll),
        AnyAlgorithm::from(EchoExtinction),
        AnyAlgorithm::from(EchoAdoption),
        AnyAlgorithm::from(Ghs),
        AnyAlgorithm::from(Kkm::default()),
        AnyAlgorithm::from(YoYo),
        AnyAlgorithm::from(ElectionToTree::default()),
        AnyAlgorithm::from(TreeToElection),
        // Naming
        AnyAlgorithm::from(NameIntervals),
        AnyAlgorithm::from(NamePaths),
        AnyAlgorithm::from(ItaiRodehEcho::default()),
        // Structured networks
        AnyAlgorithm::from(Capture),
        AnyAlgorithm::from(Bipartite),
        AnyAlgorithm::from(ChordalSqrt),
        AnyAlgorithm::from(ChordalLog),
        AnyAlgorithm::from(TorusRendezvous),
        AnyAlgorithm::from(HypercubeBroadcast),
        AnyAlgorithm::from(Hypercube),
        AnyAlgorithm::from(UnorientedBroadcast),
        AnyAlgorithm::from(UnorientedElection),
        AnyAlgorithm::from(SiftingElection),
        // Resources
        AnyAlgorithm::from(Philosophers::default()),
        AnyAlgorithm::from(Drinking::default()),
        // Under faults
        AnyAlgorithm::from(Bully),
        AnyAlgorithm::from(Omega),
        AnyAlgorithm::from(RaftElection::default()),
        #[cfg(feature = "quorum-lease")]
        AnyAlgorithm::from(QuorumLease),
    ]
}

/// The algorithm called `name`, in any letter case. A near miss is refused with a suggestion.
pub fn find(name: &str) -> Result<AnyAlgorithm, Refusal> {
    let alias = ALIASES.iter().find(|(alias, _)| alias.eq_ignore_ascii_case(name));
    let named: Vec<_> = all().into_iter().map(|each| (each.spec().name, each)).collect();
    Refusal::choose("algorithm", alias.map_or(name, |&(_, name)| name), &named)
}

/// The assumptions, rules and cost of the algorithm called `name`, in the words of its API page.
pub fn explain(name: &str) -> Result<String, Refusal> {
    Ok(explanation(find(name)?.spec().name, &[include_str!("quorum_lease.rs")]).unwrap_or_default())
}
