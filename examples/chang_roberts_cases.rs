//! Chang-Roberts at its best, on average and at its worst, beside the formula for each.

use hustings::{Error, Ids, Run, algorithms::ChangRoberts};

const RUNS: u64 = 2000;

fn main() -> Result<(), Error> {
    println!("Tokens sent, without the n announcements. The mean is of {RUNS} random orders.\n");
    println!("   n  ascending  2n - 1      mean   n H(n)  descending  n(n+1)/2");
    for n in [4_u64, 8, 16, 32, 64, 128] {
        let run = Run::new(ChangRoberts).topology(format!("ring:{n}").parse()?).seed(1);
        let tokens = |ids| run.clone().ids(ids).inline().map(|it| it.messages.of_kind("token"));
        let (best, worst) = (tokens(Ids::Ascending)?, tokens(Ids::Descending)?);
        let mean = run.sweep(RUNS).execute()?.messages.mean - n as f64;

        let (least, most) = (2 * n - 1, n * (n + 1) / 2);
        let expected: f64 = (1..=n).map(|rank| n as f64 / rank as f64).sum();
        println!("{n:4} {best:10} {least:7} {mean:9.1} {expected:8.1} {worst:11} {most:9}");
        assert_eq!((best, worst), (least, most));
        assert!((mean / expected - 1.0).abs() < 0.02);
    }
    Ok(())
}
