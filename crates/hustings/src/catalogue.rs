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
        AnyAlgorithm::boxed(LeLann),
        AnyAlgorithm::boxed(ChangRoberts),
        AnyAlgorithm::boxed(HirschbergSinclair),
        AnyAlgorithm::boxed(Franklin),
        AnyAlgorithm::boxed(Peterson),
        AnyAlgorithm::boxed(PetersonAlternating),
        AnyAlgorithm::boxed(PetersonFibonacci),
        AnyAlgorithm::boxed(TimeSlice::default()),
        AnyAlgorithm::boxed(VariableSpeeds),
        AnyAlgorithm::boxed(CoinFlip),
        AnyAlgorithm::boxed(ItaiRodeh::default()),
        AnyAlgorithm::boxed(MonteCarlo::default()),
        // Trees and general graphs
        AnyAlgorithm::boxed(Tree::default()),
        AnyAlgorithm::boxed(Echo),
        AnyAlgorithm::boxed(EchoAll),
        AnyAlgorithm::boxed(EchoExtinction),
        AnyAlgorithm::boxed(EchoAdoption),
        AnyAlgorithm::boxed(Ghs),
        AnyAlgorithm::boxed(Kkm::default()),
        AnyAlgorithm::boxed(YoYo),
        AnyAlgorithm::boxed(ElectionToTree::default()),
        AnyAlgorithm::boxed(TreeToElection),
        // Naming
        AnyAlgorithm::boxed(NameIntervals),
        AnyAlgorithm::boxed(NamePaths),
        AnyAlgorithm::boxed(ItaiRodehEcho::default()),
        // Structured networks
        AnyAlgorithm::boxed(Capture),
        AnyAlgorithm::boxed(Bipartite),
        AnyAlgorithm::boxed(ChordalSqrt),
        AnyAlgorithm::boxed(ChordalLog),
        AnyAlgorithm::boxed(TorusRendezvous),
        AnyAlgorithm::boxed(HypercubeBroadcast),
        AnyAlgorithm::boxed(Hypercube),
        AnyAlgorithm::boxed(UnorientedBroadcast),
        AnyAlgorithm::boxed(UnorientedElection),
        AnyAlgorithm::boxed(SiftingElection),
        // Resources
        AnyAlgorithm::boxed(Philosophers::default()),
        AnyAlgorithm::boxed(Drinking::default()),
        // Under faults
        AnyAlgorithm::boxed(Bully),
        AnyAlgorithm::boxed(Omega),
        AnyAlgorithm::boxed(RaftElection::default()),
        #[cfg(feature = "service")]
        AnyAlgorithm::boxed(QuorumLease),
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
