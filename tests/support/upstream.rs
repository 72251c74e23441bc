//! An MCP server on loopback that can be told to misbehave. The real tier has one on the official SDK.

#![allow(dead_code, reason = "each test binary uses a part")]

use std::sync::{Arc, Mutex};

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::serve::ListenerExt;
use axum::{Json, Router, routing};
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::web::RUNTIME;

#[derive(Clone, PartialEq)]
pub enum Mood {
    Fine,
    /// Holds every request until its mood changes.
    Silent,
    /// Takes only this `Authorization`, and repeats any other in its refusal.
    Wants(&'static str),
    Broken,
    Page,
    MovedTo(String),
    /// Takes a call as it would a notification.
    Accepts,
    /// Answers a call under another id.
    Confused,
}

#[derive(Clone)]
pub struct Upstream {
    pub url: String,
    mood: watch::Sender<Mood>,
    heard: Arc<Mutex<Vec<(HeaderMap, Value)>>>,
}

impl Upstream {
    pub fn new(mood: Mood) -> Self {
        let listener = RUNTIME.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}/mcp", listener.local_addr().unwrap());
        let upstream = Self { url, mood: watch::Sender::new(mood), heard: Arc::default() };
        let routes =
            Router::new().route("/mcp", routing::post(answer)).with_state(upstream.clone());
        let listener = listener.tap_io(|stream| stream.set_nodelay(true).unwrap());
        RUNTIME.spawn(axum::serve(listener, routes).into_future());
        upstream
    }

    pub fn turn(&self, mood: Mood) {
        self.mood.send_replace(mood);
    }

    /// Its `mcp/<name>.yaml`.
    pub fn file(&self) -> String {
        format!("url: {}\n", self.url)
    }

    /// The value of `header` in each request so far.
    pub fn headers(&self, header: &str) -> Vec<Option<String>> {
        let value = |headers: &HeaderMap| Some(headers.get(header)?.to_str().unwrap().to_owned());
        self.heard.lock().unwrap().iter().map(|(headers, _)| value(headers)).collect()
    }

    pub fn messages(&self, method: &str) -> Vec<Value> {
        let heard = self.heard.lock().unwrap();
        heard.iter().map(|(_, it)| it.clone()).filter(|it| it["method"] == method).collect()
    }
}

async fn answer(
    State(upstream): State<Upstream>,
    headers: HeaderMap,
    Json(message): Json<Value>,
) -> Response {
    upstream.heard.lock().unwrap().push((headers.clone(), message.clone()));
    let given = headers.get("authorization").map_or("nothing", |value| value.to_str().unwrap());
    let mood = upstream.mood.subscribe().wait_for(|it| *it != Mood::Silent).await.unwrap().clone();
    let complaint = format!("You sent {given}.");
    match mood {
        Mood::Wants(wanted) if wanted != given => {
            return (StatusCode::UNAUTHORIZED, complaint).into_response();
        }
        Mood::Broken => return (StatusCode::BAD_GATEWAY, complaint).into_response(),
        Mood::Page => return Html(complaint).into_response(),
        Mood::MovedTo(url) => return Redirect::temporary(&url).into_response(),
        Mood::Accepts if message["method"] == "tools/call" => {
            return StatusCode::ACCEPTED.into_response();
        }
        Mood::Confused if message["method"] == "tools/call" => {
            let answer = json!({"jsonrpc": "2.0", "id": "another", "result": {"content": []}});
            return Json(answer).into_response();
        }
        _ if message["id"].is_null() => return StatusCode::ACCEPTED.into_response(),
        _ => {}
    }
    let text = |text: &str| json!({"content": [{"type": "text", "text": text}]});
    let tool =
        |name| json!({"name": name, "description": complaint, "inputSchema": {"type": "object"}});
    let params = &message["params"];
    let (key, value) = match (message["method"].as_str().unwrap(), params["name"].as_str()) {
        ("initialize", _) => {
            let about = json!({"name": "upstream", "version": "1"});
            let can = json!({"tools": {}});
            (
                "result",
                json!({"protocolVersion": "2025-06-18", "capabilities": can, "serverInfo": about}),
            )
        }
        ("tools/list", _) if params["cursor"].is_null() => {
            ("result", json!({"tools": [tool("echo")], "nextCursor": "more"}))
        }
        ("tools/list", _) => (
            "result",
            json!({"tools": (["drop-table", "tell", "fail", "hang", "flood"].map(tool))}),
        ),
        (_, Some("echo")) => ("result", text(&params["arguments"].to_string())),
        (_, Some("drop-table")) => ("result", text("dropped")),
        (_, Some("tell")) => ("result", text(&complaint)),
        (_, Some("flood")) => ("result", text(&"x".repeat(17 << 20))),
        (_, Some("hang")) => std::future::pending().await,
        (_, Some("fail")) => {
            ("error", json!({"code": -32000, "message": complaint, "data": given}))
        }
        _ => ("error", json!({"code": -32601, "message": "Method not found"})),
    };
    Json(json!({"jsonrpc": "2.0", "id": message["id"], key: value})).into_response()
}
