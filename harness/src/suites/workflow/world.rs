//! The server that plays the tools and the verifier. It answers by itself, since a subject may call
//! it while Tenter waits for `open`, and it judges nothing.

use std::collections::{HashMap, HashSet};
use std::convert::Infallible;
use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::{Method, Response, StatusCode};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tenter_engine::lock;
use tokio::sync::{Semaphore, oneshot};

use super::messages::WorldCall;

const MAX_BODY_BYTES: usize = 1 << 20;
const MAX_CONNECTIONS: usize = 512;
/// A subject that calls in a loop is answered with 503 once this many calls wait to be judged.
const MAX_WAITING: usize = 100_000;

pub(super) struct World {
    pub url: String,
    shared: Arc<Shared>,
    /// The server ends when this is dropped.
    _alive: oneshot::Sender<()>,
}

/// A call, and whether its answer is put off. The error says why it could not be read.
pub(super) type Arrival = Result<(WorldCall, bool), String>;

#[derive(Default)]
struct Shared {
    path: String,
    state: Mutex<State>,
    arrived: Condvar,
}

#[derive(Default)]
struct State {
    arrivals: Vec<Arrival>,
    /// `None` for a ticket at which the verifier fails.
    tickets: HashMap<String, Option<Value>>,
    /// The marks and tickets whose next call is to be held.
    armed: HashSet<String>,
    held: HashMap<String, oneshot::Sender<()>>,
}

impl World {
    pub fn start() -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let mut secret = [0; 16];
        getrandom::fill(&mut secret).map_err(|error| io::Error::other(error.to_string()))?;
        let shared =
            Arc::new(Shared { path: format!("/{}", hex::encode(secret)), ..Shared::default() });
        let url = format!("http://{}{}", listener.local_addr()?, shared.path);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
        runtime.spawn(accept(listener, Arc::clone(&shared)));
        let (alive, dropped) = oneshot::channel();
        std::thread::Builder::new().spawn(move || runtime.block_on(dropped))?;
        Ok(Self { url, shared, _alive: alive })
    }

    pub fn issue(&self, ticket: &str, answer: Option<Value>) {
        lock(&self.shared.state).tickets.insert(ticket.to_owned(), answer);
    }

    /// For a case so old that nothing asks about it.
    pub fn withdraw(&self, ticket: &str) {
        lock(&self.shared.state).tickets.remove(ticket);
    }

    pub fn hold(&self, key: &str) {
        lock(&self.shared.state).armed.insert(key.to_owned());
    }

    /// Answers the call if it has come, and lets it through if it has not.
    pub fn release(&self, key: &str) {
        let mut state = lock(&self.shared.state);
        state.armed.remove(key);
        state.held.remove(key);
    }

    /// Those since the last time, in order. If there is none, it waits this long for one.
    pub fn arrivals(&self, wait: Duration) -> Vec<Arrival> {
        let state = lock(&self.shared.state);
        let waited =
            self.shared.arrived.wait_timeout_while(state, wait, |state| state.arrivals.is_empty());
        std::mem::take(&mut waited.unwrap_or_else(std::sync::PoisonError::into_inner).0.arrivals)
    }
}

async fn accept(listener: tokio::net::TcpListener, shared: Arc<Shared>) {
    let room = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    while let Ok(seat) = Arc::clone(&room).acquire_owned().await {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(Duration::from_millis(10)).await;
            continue;
        };
        stream.set_nodelay(true).ok();
        let shared = Arc::clone(&shared);
        let service =
            hyper::service::service_fn(move |request| respond(Arc::clone(&shared), request));
        tokio::spawn(async move {
            // A call that was sent just before a kill still counts.
            http1::Builder::new()
                .half_close(true)
                .serve_connection(TokioIo::new(stream), service)
                .await
                .ok();
            drop(seat);
        });
    }
}

async fn respond(
    shared: Arc<Shared>,
    request: hyper::Request<Incoming>,
) -> Result<Response<String>, Infallible> {
    let (status, body) = answer(&shared, request).await;
    let mut response = Response::new(body.to_string());
    *response.status_mut() = status;
    response
        .headers_mut()
        .insert("content-type", hyper::header::HeaderValue::from_static("application/json"));
    Ok(response)
}

async fn answer(shared: &Shared, request: hyper::Request<Incoming>) -> (StatusCode, Value) {
    let (head, body) = request.into_parts();
    let name = head.uri.path().strip_prefix(&shared.path).filter(|_| head.method == Method::POST);
    let Some(name) = name.map(|name| name.trim_matches('/')) else {
        return (StatusCode::NOT_FOUND, json!({}));
    };
    let Ok(bytes) = Limited::new(body, MAX_BODY_BYTES).collect().await else {
        return (
            StatusCode::PAYLOAD_TOO_LARGE,
            json!({ "error": "the body is cut off, or larger than 1 MiB" }),
        );
    };
    let call = serde_json::from_slice::<Value>(&bytes.to_bytes())
        .and_then(|body| serde_json::from_value(json!({ name: body })));
    let (answer, held) = shared
        .arrive(call.map_err(|error| format!("its call of `{name}` cannot be read: {error}")));
    if let Some(released) = held {
        released.await.ok();
    }
    answer
}

impl Shared {
    fn arrive(
        &self,
        call: Result<WorldCall, String>,
    ) -> ((StatusCode, Value), Option<oneshot::Receiver<()>>) {
        let mut state = lock(&self.state);
        let answer = match &call {
            _ if state.arrivals.len() >= MAX_WAITING => {
                return ((StatusCode::SERVICE_UNAVAILABLE, json!({})), None);
            }
            Err(cause) => (StatusCode::BAD_REQUEST, json!({ "error": cause })),
            Ok(call @ WorldCall::Verify { .. }) => match state.tickets.get(call.key()) {
                Some(Some(answer)) => (StatusCode::OK, answer.clone()),
                Some(None) => {
                    (StatusCode::INTERNAL_SERVER_ERROR, json!({ "error": "the verifier failed" }))
                }
                None => (StatusCode::OK, json!({ "valid": false })),
            },
            Ok(_) => (StatusCode::OK, json!({})),
        };
        let held = call.as_ref().ok().and_then(|call| state.armed.take(call.key())).map(|key| {
            let (release, released) = oneshot::channel();
            state.held.insert(key, release);
            released
        });
        state.arrivals.push(call.map(|call| (call, held.is_some())));
        self.arrived.notify_all();
        (answer, held)
    }
}
