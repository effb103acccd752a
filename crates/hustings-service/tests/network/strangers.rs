//! Whatever else connects to a node's port is turned away, at no cost to the leader.

use hustings_service::status;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use super::*;

const PREAMBLE: &[u8] = b"hustings\0\x02";
/// The greeting of `z`, its verdict, and its machine's hello.
const HANDSHAKE: &[u8] =
    b"\0\0\0\x0f\x0a\x0d\x0a\x01z\x1a\x08hustings\0\0\0\x02\x0a\0\0\0\0\x04\x0a\x02\x0a\0";
const PING: &[u8] = b"\0\0\0\x04\x0a\x02\x12\0";
const PONG: &[u8] = b"\0\0\0\x04\x0a\x02\x1a\0";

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
        &[b"hustings\0\x01"],
        &[PREAMBLE, b"\0\0\0\x03\xff\xff\xff"],
        &[PREAMBLE, b"\xff\xff\xff\xff"],
        &[PREAMBLE, HANDSHAKE, b"\0\0\0\x03\x0a\x01\x7f"],
        &[PREAMBLE, HANDSHAKE, b"\xff\xff\xff\xff"],
    ] {
        last_words(call(&a, bytes).await).await;
    }
    assert_eq!(last_words(silent).await, b"");
    stays(&lease).await;
}

#[tokio::test]
async fn an_idle_link_carries_heartbeats_and_a_silent_one_is_closed() {
    let site = Site::new();
    let a = start(site.node("a", &[]).lease(Duration::from_secs(1))).await;
    let stream = call(&a, &[PREAMBLE, HANDSHAKE]).await;
    linked(&a, &["z"]).await;
    let said = last_words(stream).await;
    let (mut rest, mut heartbeats) = (&said[PREAMBLE.len()..], 0);
    while let Some((&length, after)) = rest.split_first_chunk() {
        heartbeats += usize::from(length == [0; 4]);
        rest = &after[u32::from_be_bytes(length) as usize..];
    }
    assert!(heartbeats > 0);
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
        (b"hustings\0\x01", "wire version 1, and this end 2; upgrade the older"),
        (b"hustings\0\x02\xff\xff\xff\xff", "a frame of more than 8388608 bytes"),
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

/// The answer to the ping shows that the link has outlived what came before.
#[tokio::test]
async fn a_later_release_links_though_it_sends_fields_frames_and_messages_of_its_own() {
    let site = Site::new();
    let a = start(site.node("a", &[]).lease(STEADY)).await;
    // The hello has a field 15, and then come a frame of kind 15 and a message of kind 15.
    let greeting = b"\0\0\0\x11\x0a\x0f\x0a\x01z\x1a\x08hustings\x78\x01";
    let news = b"\0\0\0\x03\x7a\x01x\0\0\0\x05\x0a\x03\x7a\x01x";
    let mut stream = call(&a, &[PREAMBLE, greeting, &HANDSHAKE[19..], news, PING]).await;
    let mut said = Vec::new();
    while !said.ends_with(PONG) {
        said.push(soon("the node answers", stream.read_u8()).await.unwrap());
    }
}

#[tokio::test]
async fn a_request_that_would_bind_a_voter_for_ages_closes_its_link() {
    let site = Site::new();
    let a = start(site.node("a", &[]).lease(STEADY)).await;
    // `z` asks for the leadership for 2^56 ns, and then pings.
    let request = b"\0\0\0\x20\x0a\x1e\x4a\x1c\x0a\x03\x0a\x01z\x1a\0\x42\x13\x0a\x02\x0a\0\x22\x03\x0a\x01z\x30\x80\x80\x80\x80\x80\x80\x80\x80\x01";
    let said = last_words(call(&a, &[PREAMBLE, HANDSHAKE, request, PING]).await).await;
    assert!(!said.windows(PONG.len()).any(|frame| frame == PONG));
}
