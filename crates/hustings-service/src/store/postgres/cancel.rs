//! Cancelling a statement that its caller no longer waits for.
//!
//! A backend that waits for a lock or for a standby does not notice that its client has gone. It
//! would take up one of the server's connections for as long as the wait lasts.

use std::io;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures::future::{MapOk, TryFutureExt};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_postgres::config::Host;
use tokio_postgres::tls::{ChannelBinding, MakeTlsConnect, TlsConnect, TlsStream};
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

/// Most statements end by themselves in this time.
const PAUSE: Duration = Duration::from_millis(100);

/// Returns once `client` is idle, or nothing more can be done. Its connection must stay open until
/// then, since a pooler passes on a request only for a client that it has.
pub(super) async fn cancel(client: &Client, config: &Config, tls: &MakeRustlsConnect) {
    let mut is_idle = pin!(client.check_connection());
    loop {
        let answer = timeout(PAUSE, &mut is_idle).await;
        if matches!(answer, Ok(Ok(()))) {
            return;
        }
        // A connection that has broken will not tell whether this worked.
        if request(client, config, tls.clone()).await.is_err() || answer.is_ok() {
            return;
        }
    }
}

async fn request(client: &Client, config: &Config, tls: MakeRustlsConnect) -> io::Result<()> {
    match (config.get_hosts(), config.get_hostaddrs(), config.get_ports()) {
        ([Host::Tcp(name)], &[ip], &[port]) => {
            send(client, TcpStream::connect((ip, port)).await?, name, tls).await
        }
        #[cfg(unix)]
        ([Host::Unix(folder)], [], [port]) => {
            let socket = tokio::net::UnixStream::connect(folder.join(format!(".s.PGSQL.{port}")));
            send(client, socket.await?, "", tls).await
        }
        _ => Err(io::ErrorKind::Unsupported.into()),
    }
}

async fn send<S>(
    client: &Client,
    socket: S,
    host: &str,
    mut tls: MakeRustlsConnect,
) -> io::Result<()>
where
    S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    let tls = MakeTlsConnect::<ClosesLast<S>>::make_tls_connect(&mut tls, host)
        .map_err(io::Error::other)?;
    let token = client.cancel_token();
    token.cancel_query_raw(ClosesLast(socket), ClosesLast(tls)).await.map_err(io::Error::other)
}

/// A stream whose shutdown only waits for the other end to close it, or a maker of such streams.
///
/// libpq waits so after a request to cancel, and the client does not. PgBouncer drops a request
/// whose sender has hung up, and its release 1.18 can crash on one.
struct ClosesLast<S>(S);

impl<S: AsyncRead + Unpin> AsyncRead for ClosesLast<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(cx, buffer)
    }
}

impl<S: AsyncRead + AsyncWrite + Unpin> AsyncWrite for ClosesLast<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(cx)
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        // The server sends nothing, and need not end TLS in good order.
        let _ = ready!(self.poll_read(cx, &mut ReadBuf::new(&mut [0])));
        Poll::Ready(Ok(()))
    }
}

impl<S: TlsStream + Unpin> TlsStream for ClosesLast<S> {
    fn channel_binding(&self) -> ChannelBinding {
        self.0.channel_binding()
    }
}

impl<S, T: TlsConnect<S>> TlsConnect<S> for ClosesLast<T> {
    type Stream = ClosesLast<T::Stream>;
    type Error = T::Error;
    type Future = MapOk<T::Future, fn(T::Stream) -> Self::Stream>;

    fn connect(self, stream: S) -> Self::Future {
        self.0.connect(stream).map_ok(ClosesLast)
    }
}
