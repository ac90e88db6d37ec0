//! A command's only way out: an HTTP proxy on a Unix socket, which connects to the granted hosts alone.

use std::collections::BTreeSet;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpStream, UnixListener, UnixStream};
use tokio::sync::Mutex;
use url::{Position, Url};

use super::CommandOutput;
use crate::workspace::error::Result;

/// What a host that is listed without a port may be asked for.
const WEB_PORTS: [u16; 2] = [80, 443];
const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];
const HEAD_BYTES: usize = 32 << 10;
/// More wait their turn, so that a command cannot use up the daemon's descriptors.
const CONNECTIONS: usize = 64;
const REFUSALS_NAMED: usize = 8;

pub struct Proxy<'a> {
    hosts: &'a [String],
    folder: TempDir,
    listener: UnixListener,
    refused: Mutex<BTreeSet<String>>,
}

struct Request {
    host: String,
    port: u16,
    /// The head to pass on. A tunnel has none.
    head: Option<Vec<u8>>,
    /// What arrived after the head.
    rest: Vec<u8>,
}

impl<'a> Proxy<'a> {
    pub fn open(hosts: &'a [String]) -> io::Result<Self> {
        let folder = tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o700)).tempdir()?;
        let listener = UnixListener::bind(folder.path().join("proxy"))?;
        Ok(Self { hosts, folder, listener, refused: Mutex::default() })
    }

    pub fn socket(&self) -> PathBuf {
        self.folder.path().join("proxy")
    }

    /// Loopback means the command's own servers, unless the daemon's was granted.
    pub fn exemptions(&self) -> [(&'static str, String); 2] {
        let is_granted = |name: &str| {
            self.hosts.iter().any(|entry| entry == name || entry.starts_with(&format!("{name}:")))
        };
        let own: Vec<_> = LOOPBACK.into_iter().filter(|name| !is_granted(name)).collect();
        ["NO_PROXY", "no_proxy"].map(|name| (name, own.join(",").replace(['[', ']'], "")))
    }

    /// Clients hide why a tunnel failed, so the output names the hosts that were refused.
    pub async fn serve_during(
        self,
        command: impl Future<Output = Result<CommandOutput>>,
    ) -> Result<CommandOutput> {
        let mut command = std::pin::pin!(command);
        let mut clients = FuturesUnordered::new();
        let mut ran = loop {
            tokio::select! {
                ran = &mut command => break ran?,
                Ok((client, _)) = self.listener.accept(), if clients.len() < CONNECTIONS => clients.push(self.serve(client)),
                Some(_) = clients.next() => {}
            }
        };
        drop(clients);
        for target in self.refused.lock().await.iter() {
            ran.output += &format!("\n[{}]\n", self.refusal(target));
        }
        Ok(ran)
    }

    async fn serve(&self, mut client: UnixStream) -> io::Result<()> {
        let Some(Request { host, port, head, rest }) = read_request(&mut client).await else {
            return answer(&mut client, "400 Bad Request", "expected CONNECT or an http:// URL").await;
        };
        let target = format!("{host}:{port}");
        if !self.hosts.iter().any(|entry| *entry == target || *entry == host && WEB_PORTS.contains(&port)) {
            let mut refused = self.refused.lock().await;
            if refused.len() < REFUSALS_NAMED {
                refused.insert(target.clone());
            }
            drop(refused);
            return answer(&mut client, "403 Forbidden", &self.refusal(&target)).await;
        }
        let mut server = match TcpStream::connect(&target).await {
            Ok(server) => server,
            Err(error) => return answer(&mut client, "502 Bad Gateway", &format!("{target}: {error}")).await,
        };
        server.set_nodelay(true)?;
        match head {
            Some(head) => server.write_all(&head).await?,
            None => client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?,
        }
        server.write_all(&rest).await?;
        copy_bidirectional(&mut client, &mut server).await.map(drop)
    }

    fn refusal(&self, target: &str) -> String {
        let granted = if self.hosts.is_empty() {
            "no host".to_owned()
        } else {
            format!("only {}", self.hosts.join(", "))
        };
        format!("threadgate refused a connection to {target}: this task may reach {granted}")
    }
}

async fn read_request(client: &mut UnixStream) -> Option<Request> {
    let mut bytes = Vec::with_capacity(4096);
    while bytes.len() < HEAD_BYTES && client.read_buf(&mut bytes).await.ok()? > 0 {
        let mut headers = [httparse::EMPTY_HEADER; 100];
        let mut request = httparse::Request::new(&mut headers);
        let httparse::Status::Complete(length) = request.parse(&bytes).ok()? else { continue };
        let (url, head) = match (request.method?, request.path?) {
            ("CONNECT", target) => (Url::parse(&format!("https://{target}")).ok()?, None),
            (method, target) => {
                let url = Url::parse(target).ok().filter(|url| url.scheme() == "http")?;
                let head = head_for_server(method, &url, request.headers);
                (url, Some(head))
            }
        };
        // No real name is longer, and a refusal repeats it.
        let host = Some(url.host_str()?.trim_end_matches('.').to_owned()).filter(|host| host.len() < 256)?;
        return Some(Request {
            host,
            port: url.port_or_known_default()?,
            head,
            rest: bytes[length..].to_vec(),
        });
    }
    None
}

/// The connection closes after one answer, since the client's next request may be for another host.
fn head_for_server(method: &str, url: &Url, headers: &[httparse::Header]) -> Vec<u8> {
    let (path, host) =
        (&url[Position::BeforePath..Position::AfterQuery], &url[Position::BeforeHost..Position::AfterPort]);
    let mut head = format!("{method} {path} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n").into_bytes();
    for header in headers {
        let name = header.name.to_ascii_lowercase();
        if !matches!(&*name, "host" | "connection" | "keep-alive") && !name.starts_with("proxy-") {
            head.extend([header.name.as_bytes(), b": ", header.value, b"\r\n"].concat());
        }
    }
    head.extend(b"\r\n");
    head
}

async fn answer(client: &mut UnixStream, status: &str, why: &str) -> io::Result<()> {
    let head = format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}", why.len() + 1);
    client.write_all(format!("{head}\r\n\r\n{why}\n").as_bytes()).await
}
