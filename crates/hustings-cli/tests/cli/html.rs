//! What `hustings run --html` writes. `just browser` tests what the page then does.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{fs, io};

use hustings::report::{Detail, Event, Happening};
use hustings::{Run, catalogue};
use serde_json::Value;

use crate::shell_in;

/// The page of a run, which may read `file` as `net.gml`, and the data in it.
fn page(arguments: &str, file: &str) -> (String, Value) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("net.gml"), file).unwrap();
    let ran = shell_in(folder.path(), &format!("hustings run {arguments} --seed 1 --html a.html"));
    assert_eq!(ran.code, 0, "{}", ran.stderr);
    let page = fs::read_to_string(folder.path().join("a.html")).unwrap();
    let (_, rest) = page.split_once(r#"type="application/json">"#).unwrap();
    let data = serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap();
    (page, data)
}

#[test]
fn a_label_cannot_end_the_script_that_holds_it() {
    let label = "</script><!-- /* script */";
    let file = format!(r#"graph [ node [ id 0 label "{label}" ] ]"#);
    let (page, data) = page("ghs --topology net.gml", &file);
    assert_eq!(data["replay"]["drawing"]["nodes"][0]["label"], label);
    assert_eq!(page.matches("</script>").count(), 2);
}

#[test]
fn without_delays_each_hop_still_takes_time_on_the_page() {
    // One token goes round, and then one announcement.
    let (_, data) = page("chang-roberts --topology ring:5 --initiators 1 --delay none", "");
    let moments = data["replay"]["moments"].as_array().unwrap();
    let shown: Vec<_> = moments.iter().map(|moment| moment["at"].as_f64().unwrap()).collect();
    assert_eq!(shown, (0..=10).map(f64::from).collect::<Vec<_>>());
}

#[test]
fn past_its_limits_the_page_is_a_small_summary() {
    for (arguments, limit) in
        [("echo --topology ring:1025", "1024 nodes"), ("lelann --topology ring:300", "50000 steps")]
    {
        let (page, data) = page(arguments, "");
        assert!(data["omitted"].as_str().unwrap().contains(limit), "{arguments}");
        assert_eq!(data["summary"]["verdict"], "ok");
        assert!(page.len() < 100_000);
    }
}

#[test]
fn past_its_limits_no_more_states_are_formatted() {
    let states = Arc::new(AtomicU64::new(0));
    let seen = Arc::clone(&states);
    // This observer asks for no states, but is shown those that the page asks for.
    let count = move |event: &Event| {
        seen.fetch_add(matches!(event.what, Happening::State(_)).into(), Ordering::Relaxed);
    };
    let run = Run::new(catalogue::find("lelann").unwrap()).topology("ring:300".parse().unwrap());
    let trial = run.seed(1).prepare().unwrap().html(io::sink()).observe(Detail::Outcomes, count);
    assert_eq!(trial.inline().unwrap().messages.total, 300 * 301);
    assert!((49_000..=50_001).contains(&states.load(Ordering::Relaxed)));
}
