//! Git over HTTP, served by Git's own `http-backend` to those who give the token as password or as user.

use std::io::{Seek, Write};

use axum::body::Body;
use axum::http::StatusCode;
use axum::http::header::WWW_AUTHENTICATE;
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};

use super::http::Request;
use super::{Call, Shared, TOKEN};
use crate::TestRemote;
use crate::remote::PROJECT;

pub(super) async fn answer(shared: &Shared, request: &Request) -> Response {
    let login = request.header("authorization").strip_prefix("Basic ").unwrap_or_default();
    let login = String::from_utf8_lossy(&BASE64_STANDARD.decode(login).unwrap_or_default()).into_owned();
    if !login.split(':').any(|part| part == TOKEN) {
        // Git shows this text, so a careless server is one way for a login to reach an error.
        let complaint = format!("Access denied for {login}\n");
        return (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Basic realm=\"forge\"")], complaint)
            .into_response();
    }
    let Some(path) = request.uri.path().strip_prefix(&format!("/{PROJECT}.git")) else {
        return (StatusCode::NOT_FOUND, "Repository not found.\n").into_response();
    };
    let remote = shared.project.read(|project| project.remote.clone());
    let perform = || run_backend(&remote, path, request);
    match (path, request.query("service").as_deref()) {
        ("/info/refs", Some("git-upload-pack")) => shared.suffer(Call::Fetch, perform).await,
        ("/git-receive-pack", _) => shared.suffer(Call::Push, perform).await,
        _ => perform(),
    }
}

fn run_backend(remote: &TestRemote, path: &str, request: &Request) -> Response {
    let mut input = tempfile::tempfile().expect("a temporary file");
    input.write_all(&request.body).and_then(|()| input.rewind()).expect("a written file");
    let mut backend = remote.command();
    backend.arg("http-backend").stdin(input).env("GIT_PROJECT_ROOT", remote.path()).envs([
        ("GIT_HTTP_EXPORT_ALL", "1"),
        ("REMOTE_USER", super::BOT),
        ("REQUEST_METHOD", request.method.as_str()),
        ("PATH_INFO", path),
        ("QUERY_STRING", request.uri.query().unwrap_or_default()),
        ("CONTENT_TYPE", request.header("content-type")),
        ("HTTP_CONTENT_ENCODING", request.header("content-encoding")),
        ("GIT_PROTOCOL", request.header("git-protocol")),
    ]);
    let mut head = backend.output().expect("git is installed").stdout;
    let body = head.split_off(head.windows(4).position(|it| it == b"\r\n\r\n").expect("CGI headers") + 4);
    let mut response = Response::builder();
    for (name, value) in String::from_utf8_lossy(&head).lines().filter_map(|line| line.split_once(": ")) {
        response = if name == "Status" { response.status(&value[..3]) } else { response.header(name, value) };
    }
    response.body(Body::from(body)).expect("valid CGI headers")
}
