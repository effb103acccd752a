//! Links come up, and stay up.

use hustings_service::status;

use super::*;

#[tokio::test]
async fn three_nodes_elect_hand_over_and_tell_their_status() {
    let site = Site::new();
    let [a, b, c] = site.trio().await;
    let first = lead(&a).await;
    follows(&c, "a", &first).await;
    let told = status(address(&a)).await.unwrap();
    assert_eq!((told.name(), told.token()), ("a", Some(first.token())));

    let token = first.token();
    drop(first);
    a.shutdown().await;
    assert!(lead(&b).await.token() > token);
}
