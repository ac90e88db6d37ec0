//! A task reaches the hosts that it was granted, through the proxy, and nothing else.

use std::net::{SocketAddr, TcpListener, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{self as unix, UnixDatagram, UnixListener};
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex};

use axum::http::{StatusCode, Uri};
use threadgate::config::Backend;

use super::daemon::write_file;
use super::site::{Site, Task};
use super::{site_on, start_with};
use crate::harness::on_every_backend;

on_every_backend!(
    only_setup_reaches_the_network_directly,
    no_socket_of_the_machine_can_be_reached_around_the_proxy,
    the_proxy_serves_exactly_the_granted_hosts,
    cargo_adds_a_dependency,
    npm_adds_a_dependency,
    pip_adds_a_dependency,
);

/// Serves a folder, and notes each path that it is asked for.
struct Server {
    address: SocketAddr,
    root: PathBuf,
    asked: Arc<Mutex<Vec<String>>>,
}

impl Server {
    async fn start(site: &Site) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = Self {
            address: listener.local_addr().unwrap(),
            root: site.outside("served"),
            asked: Arc::default(),
        };
        write_file(&server.root.join("hello"), "hello\n");
        let (root, asked) = (server.root.clone(), server.asked.clone());
        let files = axum::Router::new().fallback(async move |uri: Uri| {
            asked.lock().unwrap().push(uri.to_string());
            std::fs::read(root.join(&uri.path()[1..])).map_err(|_| StatusCode::NOT_FOUND)
        });
        tokio::spawn(axum::serve(listener, files).into_future());
        server
    }

    /// Runs a script in the served folder, with the server's own URL in `$URL`.
    fn publish(&self, script: &str) {
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).current_dir(&self.root).env("URL", format!("http://{}", self.address));
        assert!(shell.status().unwrap().success());
    }

    async fn granted_to_a_task(&self, site: &Site) -> Task {
        start_with(site, 1, |terms| terms.hosts = vec![self.address.to_string()]).await
    }
}

fn python(script: &str) -> String {
    format!("python3 - <<'END'\n{script}\nEND")
}

async fn only_setup_reaches_the_network_directly(backend: Backend) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let connect = format!("bash -c ': >/dev/tcp/127.0.0.1/{}'", listener.local_addr().unwrap().port());
    let mut site = site_on(backend);
    site.settings().setup = vec![connect.clone()];

    let task = site.start().await;
    assert!(listener.accept().is_ok());
    assert!(task.fails(&connect).await);
    assert!(task.copy.run_check(&connect).await.output.contains("/dev/tcp"));
    assert!(listener.accept().is_err());
}

async fn no_socket_of_the_machine_can_be_reached_around_the_proxy(backend: Backend) {
    let site = site_on(backend);
    let (tcp, udp) = (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let (stream_path, datagram_path) = (site.outside("stream"), site.outside("datagram"));
    let (stream, datagram) =
        (UnixListener::bind(&stream_path).unwrap(), UnixDatagram::bind(&datagram_path).unwrap());
    let name = unix::SocketAddr::from_abstract_name(stream_path.to_str().unwrap()).unwrap();
    let unnamed = UnixListener::bind_addr(&name).unwrap();
    let (tcp_port, udp_port) = (tcp.local_addr().unwrap().port(), udp.local_addr().unwrap().port());
    let attempts = python(&format!(
        "from socket import *
tcp, udp = ('127.0.0.1', {tcp_port}), ('127.0.0.1', {udp_port})
for attempt in [
    lambda: socket().connect(tcp),
    lambda: socket().sendto(b'x', MSG_FASTOPEN, tcp),
    lambda: socket(AF_INET, SOCK_STREAM, 262).connect(tcp),
    lambda: socket(AF_INET6).connect(('::ffff:127.0.0.1', {tcp_port})),
    lambda: socket(type=SOCK_DGRAM).sendto(b'x', udp),
    lambda: socket(AF_UNIX).connect({stream_path:?}),
    lambda: socket(AF_UNIX).connect('\\0' + {stream_path:?}),
    lambda: socketpair(type=SOCK_DGRAM)[0].sendto(b'x', {datagram_path:?}),
]:
    try: attempt()
    except OSError: pass
print('tried')"
    ));
    for (number, hosts) in [(1, vec![]), (2, vec![format!("127.0.0.1:{tcp_port}")])] {
        assert_eq!(
            start_with(&site, number, |terms| terms.hosts = hosts).await.run(&attempts).await,
            "tried\n"
        );
    }
    let reached = [
        tcp.set_nonblocking(true).and_then(|()| tcp.accept()).is_ok(),
        udp.set_nonblocking(true).and_then(|()| udp.recv(&mut [0])).is_ok(),
        stream.set_nonblocking(true).and_then(|()| stream.accept()).is_ok(),
        unnamed.set_nonblocking(true).and_then(|()| unnamed.accept()).is_ok(),
        datagram.set_nonblocking(true).and_then(|()| datagram.recv(&mut [0])).is_ok(),
    ];
    assert_eq!(reached, [false; 5]);
}

async fn the_proxy_serves_exactly_the_granted_hosts(backend: Backend) {
    let mut site = site_on(backend);
    let (granted, other) = (Server::start(&site).await, Server::start(&site).await);
    let (port, other_port) = (granted.address.port(), other.address.port());
    site.settings().hosts = vec![granted.address.to_string(), other.address.to_string()];
    // A host without a port means the web's two, and no others.
    let hosts = vec![format!("localhost:{port}"), "127.0.0.1".to_owned()];
    let task = start_with(&site, 1, |terms| terms.hosts = hosts).await;
    let fetch = async |host: &str, port: u16| {
        let script = format!(
            "import http.client, os
proxy = os.environ['HTTPS_PROXY'].removeprefix('http://')
plain, tunnel = http.client.HTTPConnection(proxy), http.client.HTTPConnection(proxy)
plain.request('GET', 'http://{host}:{port}/hello?plain')
print(plain.getresponse().read().decode(), end='')
tunnel.set_tunnel('{host}', {port})
try: tunnel.request('GET', '/hello?tunnel'); print(tunnel.getresponse().read().decode(), end='')
except OSError as error: print(error)"
        );
        task.run(&python(&script)).await
    };

    assert_eq!(fetch("LocalHost", port).await, "hello\nhello\n");
    for (host, port) in [("localhost", other_port), ("127.0.0.1", port)] {
        let refusal =
            format!("threadgate refused a connection to {host}:{port}: this task may reach only localhost:");
        let output = fetch(host, port).await;
        assert!(output.starts_with(&refusal) && output.contains("403"), "{output}");
        assert!(output.contains(&format!("\n[{refusal}")), "{output}");
    }
    assert_eq!(*granted.asked.lock().unwrap(), ["/hello?plain", "/hello?tunnel"]);
    assert!(other.asked.lock().unwrap().is_empty());
}

#[tokio::test]
async fn only_a_granted_loopback_name_goes_through_the_proxy() {
    let site = Site::new();
    // Nothing is connected to.
    let hosts = ["localhost:8080", "127.0.0.10", "[2001:db8::1]"].map(str::to_owned).into();
    let task = start_with(&site, 1, |terms| terms.hosts = hosts).await;
    assert_eq!(task.run("echo $NO_PROXY").await, "127.0.0.1,::1\n");
}

#[tokio::test]
async fn under_bubblewrap_a_command_reaches_its_own_servers() {
    let script = "import http.server, threading, urllib.request
server = http.server.HTTPServer(('127.0.0.1', 0), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(urllib.request.urlopen(f'http://127.0.0.1:{server.server_port}/README.md').read())";
    assert!(site_on(Backend::Bubblewrap).start().await.run(&python(script)).await.contains("# Shop"));
}

async fn cargo_adds_a_dependency(backend: Backend) {
    let site = site_on(backend);
    let registry = Server::start(&site).await;
    registry.publish(
        r#"mkdir -p answer-1.0.0/src an/sw
        printf '[package]\nname = "answer"\nversion = "1.0.0"\n' >answer-1.0.0/Cargo.toml
        echo 'pub const ANSWER: u8 = 42;' >answer-1.0.0/src/lib.rs
        tar czf answer.crate answer-1.0.0
        echo "{\"dl\": \"$URL/{crate}.crate\"}" >config.json
        printf '{"name":"answer","vers":"1.0.0","deps":[],"features":{},"cksum":"%.64s"}' \
            "$(sha256sum answer.crate)" >an/sw/answer"#,
    );
    let command = format!(
        r#"export CARGO_REGISTRIES_OURS_INDEX=sparse+http://{}/
        cargo new -q --vcs none app && cd app && cargo add -q answer --registry ours &&
        echo 'fn main() {{ println!("{{}}", answer::ANSWER) }}' >src/main.rs && cargo run -q"#,
        registry.address
    );
    assert_eq!(registry.granted_to_a_task(&site).await.run(&command).await, "42\n");
}

async fn npm_adds_a_dependency(backend: Backend) {
    let site = site_on(backend);
    let registry = Server::start(&site).await;
    registry.publish(
        r#"mkdir package
        about='"name": "answer", "version": "1.0.0"'
        echo "{$about}" >package/package.json
        echo 'module.exports = 42' >package/index.js
        tar czf answer.tgz package
        echo "{\"name\": \"answer\", \"versions\": {\"1.0.0\": {$about, \"dist\": {\"tarball\": \"$URL/answer.tgz\"}}}}" >answer"#,
    );
    let command = format!(
        r#"echo {{}} >package.json && npm install --no-audit --registry http://{} answer@1 && node -p 'require("answer")'"#,
        registry.address
    );
    let output = registry.granted_to_a_task(&site).await.run(&command).await;
    assert!(output.ends_with("\n42\n"), "{output}");
}

async fn pip_adds_a_dependency(backend: Backend) {
    let site = site_on(backend);
    let registry = Server::start(&site).await;
    registry.publish(
        r"about=answer-1.dist-info && mkdir $about && touch $about/RECORD
        printf 'Metadata-Version: 2.1\nName: answer\nVersion: 1\n' >$about/METADATA
        printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >$about/WHEEL
        echo 'print(42)' >answer.py
        python3 -m zipfile -c answer-1-py3-none-any.whl answer.py $about",
    );
    let wheel = format!("http://{}/answer-1-py3-none-any.whl", registry.address);
    let command = format!(
        "python3 -m venv ~/venv && . ~/venv/bin/activate && pip install -q --no-index {wheel} && python -m answer"
    );
    let output = registry.granted_to_a_task(&site).await.run(&command).await;
    assert!(output.ends_with("42\n"), "{output}");
}

#[tokio::test]
async fn landlock_opens_no_port_by_default() {
    let mut site = Site::new();
    site.config.sandbox.backends = vec![Backend::Landlock];
    let task = Server::start(&site).await.granted_to_a_task(&site).await;
    let ran = task.copy.run_command(&python("import socket; socket.socket()")).await.unwrap();
    assert!(ran.output.contains("PermissionError") && ran.output.contains("install bubblewrap"), "{ran:?}");
}
