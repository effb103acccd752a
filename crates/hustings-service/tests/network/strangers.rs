//! Whatever else connects to a node's port is turned away, at no cost to the leader.

use hustings_service::status;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use super::*;

const PREAMBLE: &[u8] = b"hustings\0\x01";
/// The greeting of the run 7 of `z`, which gives up a silent link after one second, and its verdict.
const HANDSHAKE: &[u8] =
    b"\0\0\0\x18\0\x01z\x07\x08hustings\0\x03\x01a\x01b\x01c\0\x01\0\0\0\0\x01\0";

async fn call(node: &Node, bytes: &[&[u8]]) -> TcpStream {
    let mut stream = TcpStream::connect(address(node)).await.unwrap();
    stream.write_all(&bytes.concat()).await.unwrap();
    stream
}

/// All that the node says before it closes or resets the connection.
async fn last_words(mut stream: TcpStream) -> Vec<u8> {
    let mut said = Vec::new();
    let _ = soon("the node closes the connection", stream.read_to_end(&mut said)).await;
    said
}

#[tokio::test]
async fn garbage_an_oversized_frame_and_silence_close_only_that_connection() {
    let site = Site::new();
    let [a, _b, _c] = site.trio().await;
    let lease = lead(&a).await;
    let silent = call(&a, &[]).await;
    for bytes in [
        &[&b"GET / HTTP/1.1\r\n\r\n"[..]][..],
        &[b"hustings\0\x02"],
        &[PREAMBLE, b"\0\0\0\x03\xff\xff\xff"],
        &[PREAMBLE, b"\xff\xff\xff\xff"],
        &[PREAMBLE, HANDSHAKE, b"\0\0\0\x02\x01\x7f"],
        &[PREAMBLE, HANDSHAKE, b"\xff\xff\xff\xff"],
    ] {
        last_words(call(&a, bytes).await).await;
    }
    assert_eq!(last_words(silent).await, PREAMBLE);
    stays(&lease).await;
}

#[tokio::test]
async fn an_idle_link_carries_heartbeats_and_a_silent_one_is_closed() {
    let site = Site::new();
    let a = start(site.node("a", &[]).lease(Duration::from_secs(1))).await;
    let stream = call(&a, &[PREAMBLE, HANDSHAKE]).await;
    linked(&a, &["z"]).await;
    // The verdict has the same bytes as a heartbeat.
    let said = last_words(stream).await;
    assert!(said.windows(5).filter(|frame| frame == b"\0\0\0\x01\0").count() > 1);
    linked(&a, &[]).await;
}

#[tokio::test]
async fn a_crowd_of_silent_connections_keeps_no_node_out() {
    let site = Site::new();
    let a = start(site.node("a", &[])).await;
    let mut crowd = Vec::new();
    for _ in 0..150 {
        crowd.push(call(&a, &[]).await);
    }
    assert_eq!(status(address(&a)).await.unwrap().name(), "a");
    let b = start(site.node("b", &[&a])).await;
    linked(&b, &["a"]).await;
}

#[tokio::test]
async fn whoever_dials_something_else_is_told_what_answered() {
    for (answer, words) in [
        (&b"HTTP/1.1 400 Bad Request\r\n"[..], "not a hustings node"),
        (b"hustings\0\x02", "wire version 2, and this end 1"),
        (b"hustings\0\x01\xff\xff\xff\xff", "a frame of more than 2097152 bytes"),
    ] {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let answered = async {
            let (mut stream, _) = listener.accept().await.unwrap();
            stream.write_all(answer).await.unwrap();
            stream
        };
        let (told, _stream) = tokio::join!(status(listener.local_addr().unwrap()), answered);
        let error = told.unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[tokio::test]
async fn a_request_that_would_bind_a_voter_for_ages_closes_its_link_and_binds_nobody() {
    let site = Site::new();
    let a = start(site.node("a", &[]).lease(STEADY)).await;
    // `z` asks to acquire the token 1 for 2^28 seconds.
    let request = b"\0\0\0\x0f\x01\x03\x01\0\x01z\x07\x01\x80\x80\x80\x80\x01\0\0";
    last_words(call(&a, &[PREAMBLE, HANDSHAKE, request]).await).await;
    let _b = start(site.node("b", &[&a])).await;
    let _lease = lead(&a).await;
}
