//! An HTTP server on a free loopback port.

use axum::Router;
use axum::serve::ListenerExt;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

/// Stops accepting when dropped.
pub struct Server {
    pub url: String,
    _serving: AbortOnDropHandle<()>,
}

impl Server {
    /// `routes` is given the server's own URL, which some responses point back to.
    pub async fn start(routes: impl FnOnce(&str) -> Router) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free loopback port");
        let url = format!("http://{}", listener.local_addr().expect("a bound address"));
        let router = routes(&url);
        let listener = listener.tap_io(|socket| socket.set_nodelay(true).unwrap_or_default());
        let serving = tokio::spawn(async move { axum::serve(listener, router).await.expect("serving") });
        Self { url, _serving: AbortOnDropHandle::new(serving) }
    }
}
