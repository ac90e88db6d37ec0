//! Package managers can use a proxy only on a TCP port, so this joins one to the proxy's socket.

use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::{io, thread};

use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, UnixStream};

/// Gives the port, which is served for as long as the process lives.
pub fn start(socket: PathBuf) -> io::Result<u16> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let listener = runtime.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, 0)))?;
    let port = listener.local_addr()?.port();
    let serve = async move {
        while let Ok((mut client, _)) = listener.accept().await {
            let socket = socket.clone();
            tokio::spawn(async move {
                client.set_nodelay(true)?;
                copy_bidirectional(&mut client, &mut UnixStream::connect(socket).await?).await
            });
        }
    };
    thread::spawn(move || runtime.block_on(serve));
    Ok(port)
}
