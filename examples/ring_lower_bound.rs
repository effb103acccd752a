//! Ω(n log n) messages, and the price of escaping it.
//!
//! On the bit-reversal ring, every stretch is ordered like many others. Nodes that only compare ids
//! cannot tell those stretches apart, so what one of them sends, many send.

use hustings::algorithms::{TimeSlice, VariableSpeeds};
use hustings::{Error, Ids, Run, catalogue};

const SIZES: [u64; 4] = [16, 64, 256, 1024];
const COMPARING: [&str; 5] =
    ["hirschberg-sinclair", "franklin", "peterson", "peterson-alternating", "peterson-fibonacci"];

fn row(title: &str, cells: impl IntoIterator<Item = u128>, width: usize) {
    print!("{title:22}");
    cells.into_iter().for_each(|cell| print!("{cell:width$}"));
    println!();
}

fn messages(name: &str) -> Result<(), Error> {
    let mut totals = Vec::new();
    for n in SIZES {
        let run = Run::new(catalogue::find(name)?).topology(format!("ring:{n}").parse()?);
        let report = run.ids(Ids::BitReversal).seed(1).inline()?;
        assert!(report.is_ok());
        totals.push(report.messages.total.into());
    }
    row(name, totals, 8);
    Ok(())
}

fn main() -> Result<(), Error> {
    println!("Messages on bit-reversal rings, announcements included\n");
    row("n", SIZES.map(u128::from), 8);
    COMPARING.into_iter().try_for_each(messages)?;
    row("lower bound, n lg n/4", SIZES.map(|n| u128::from(n * u64::from(n.ilog2()) / 4)), 8);
    println!("\nWith a common clock, and arithmetic on ids, the cost is linear\n");
    ["variable-speeds", "time-slice"].into_iter().try_for_each(messages)?;

    println!("\nThe price is time, which now depends on the ids. Ticks on a ring of 16\n");
    let lowest_ids = [1, 10, 30, 60];
    row("lowest id", lowest_ids.map(u128::from), 21);
    for run in [Run::new(VariableSpeeds), Run::new(TimeSlice::default())] {
        let run = run.topology("ring:16".parse()?);
        let from = |lowest| run.clone().ids(Ids::List((lowest..lowest + 16).collect())).inline();
        let reports = lowest_ids.into_iter().map(from).collect::<Result<Vec<_>, _>>()?;
        row(reports[0].algorithm, reports.iter().filter_map(|report| report.time.ticks), 21);
    }
    Ok(())
}
