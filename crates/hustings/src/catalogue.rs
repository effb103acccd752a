//! The algorithms that ship, by name.
//!
//! ```
//! let algorithm = hustings::catalogue::find("chang-roberts")?;
//! let report = hustings::Run::new(algorithm).inline()?;
//! assert!(report.is_ok());
//! # Ok::<(), hustings::Error>(())
//! ```

use crate::algorithms::*;
use crate::{AnyAlgorithm, Refusal};

/// Other names, each with the one that it stands for.
const ALIASES: [(&str, &str); 1] = [("dolev", "peterson")];

/// Every algorithm with its default parameters, family by family.
pub fn all() -> Vec<AnyAlgorithm> {
    vec![
        // Rings
        LeLann.into(),
        ChangRoberts.into(),
        HirschbergSinclair.into(),
        Franklin.into(),
        Peterson.into(),
        PetersonAlternating.into(),
        PetersonFibonacci.into(),
        TimeSlice::default().into(),
        VariableSpeeds.into(),
        CoinFlip.into(),
        ItaiRodeh::default().into(),
        MonteCarlo::default().into(),
        // Trees and general graphs
        Tree::default().into(),
        Echo.into(),
        EchoAll.into(),
        EchoExtinction.into(),
        EchoAdoption.into(),
        Ghs.into(),
        Kkm::default().into(),
        ElectionToTree::default().into(),
        TreeToElection.into(),
        // Naming
        NameIntervals.into(),
        NamePaths.into(),
        ItaiRodehEcho::default().into(),
        // Structured networks
        Capture.into(),
        Bipartite.into(),
        ChordalSqrt.into(),
        ChordalLog.into(),
        TorusRendezvous.into(),
        HypercubeBroadcast.into(),
        Hypercube.into(),
        UnorientedBroadcast.into(),
        UnorientedElection.into(),
        // Resources
        Philosophers::default().into(),
        Drinking::default().into(),
    ]
}

/// The algorithm called `name`, in any letter case. A near miss is refused with a suggestion.
pub fn find(name: &str) -> Result<AnyAlgorithm, Refusal> {
    let alias = ALIASES.iter().find(|(alias, _)| alias.eq_ignore_ascii_case(name));
    let named: Vec<_> = all().into_iter().map(|each| (each.spec().name, each)).collect();
    Refusal::choose("algorithm", alias.map_or(name, |&(_, name)| name), &named)
}
