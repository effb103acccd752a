//! The bytes on a connection: a preamble each way, then frames.
//!
//! ```text
//! preamble  "hustings", version: u16
//! frame     length: u32, that many bytes of Protocol Buffers
//! ```
//!
//! The two numbers are big-endian. The preamble is the same in every version, so that nodes that
//! cannot link can at least say why.

use std::io;

use bytes::Bytes;
use futures::{SinkExt, StreamExt};
use hustings_proto::wire::VERSION;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadHalf, WriteHalf};
use tokio_util::codec::{FramedRead, FramedWrite, LengthDelimitedCodec, LengthDelimitedCodecError};

use super::fault::Fault;

const MAGIC: [u8; 8] = *b"hustings";

/// The longest frame of a handshake, which anyone who can connect may send.
pub(super) const MAX_GREETING_BYTES: usize = 512 * 1024;
/// The longest of all frames. It holds a list of 25,000 nodes or sessions with the longest names.
const MAX_FRAME_BYTES: usize = 8 * 1024 * 1024;

pub(super) trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

pub(super) type Stream = Box<dyn Duplex>;

pub(super) struct Framed {
    pub(super) reader: Reader,
    pub(super) writer: Writer,
}

pub(super) struct Reader(FramedRead<ReadHalf<Stream>, LengthDelimitedCodec>);

pub(super) struct Writer(FramedWrite<WriteHalf<Stream>, LengthDelimitedCodec>);

impl Framed {
    /// Exchanges preambles. Only short frames are then read, until [`Reader::trust`].
    pub(super) async fn open(mut stream: Stream) -> Result<Self, Fault> {
        stream.write_all(&[&MAGIC[..], &VERSION.to_be_bytes()].concat()).await?;
        stream.flush().await?;
        for expected in MAGIC {
            // Byte by byte, since all that a TLS server says to plain text is shorter than this.
            if stream.read_u8().await.map_err(broken)? != expected {
                return Err(Fault::Foreign);
            }
        }
        match stream.read_u16().await.map_err(broken)? {
            VERSION => Ok(Self::new(stream)),
            other => Err(Fault::Version(other)),
        }
    }

    fn new(stream: Stream) -> Self {
        let codec = |limit| LengthDelimitedCodec::builder().max_frame_length(limit).new_codec();
        let (reader, writer) = tokio::io::split(stream);
        Self {
            reader: Reader(FramedRead::new(reader, codec(MAX_GREETING_BYTES))),
            writer: Writer(FramedWrite::new(writer, codec(MAX_FRAME_BYTES))),
        }
    }
}

impl Reader {
    /// Accepts frames of full length from now on.
    pub(super) fn trust(&mut self) {
        self.0.decoder_mut().set_max_frame_length(MAX_FRAME_BYTES);
    }

    pub(super) async fn receive<T: prost::Message + Default>(&mut self) -> Result<T, Fault> {
        let frame = self.0.next().await.ok_or(Fault::Closed)?.map_err(|error| {
            if error.get_ref().is_some_and(|cause| cause.is::<LengthDelimitedCodecError>()) {
                Fault::Oversized(self.0.decoder().max_frame_length())
            } else {
                broken(error)
            }
        })?;
        T::decode(frame.freeze()).map_err(|_| Fault::Malformed)
    }
}

impl Writer {
    /// Adds a frame to those that the next [`flush`](Self::flush) sends.
    pub(super) async fn feed(&mut self, value: &impl prost::Message) -> Result<(), Fault> {
        Ok(self.0.feed(Bytes::from(value.encode_to_vec())).await?)
    }

    pub(super) async fn flush(&mut self) -> Result<(), Fault> {
        Ok(SinkExt::<Bytes>::flush(&mut self.0).await?)
    }

    pub(super) async fn send(&mut self, value: &impl prost::Message) -> Result<(), Fault> {
        self.feed(value).await?;
        self.flush().await
    }

    /// Sends what is left, and then the end of the stream.
    pub(super) async fn close(&mut self) -> Result<(), Fault> {
        Ok(SinkExt::<Bytes>::close(&mut self.0).await?)
    }
}

fn broken(error: io::Error) -> Fault {
    if error.kind() == io::ErrorKind::UnexpectedEof { Fault::Closed } else { Fault::Io(error) }
}
