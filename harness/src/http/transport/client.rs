//! Sends requests to one origin, and to no other.

use std::io::{ErrorKind, Read};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tenter_engine::files::read_text;
use tenter_engine::is_interrupted;
use ureq::tls::{PemItem, RootCerts, TlsConfig};
use ureq::unversioned::multipart::{Form, Part};
use ureq::{Agent, AsSendBody};
use url::Url;

use super::credentials::Credential;
use super::pace::Pace;
use super::received::{FIRST_WAIT, Received};
use super::redirect::Redirect;
use super::wire::{Payload, Wire};
use crate::InputError;

/// Of a reply, once it is decompressed.
pub(crate) const MAX_REPLY_BYTES: u64 = 8 << 20;
const MAX_REDIRECTS: usize = 5;
/// Of the body of a redirect that is followed.
const MAX_EARLIER_BYTES: usize = 1 << 20;
/// Many servers close a connection that has been idle for two seconds or more.
const MAX_IDLE: Duration = Duration::from_secs(1);

pub(crate) type Headers = Vec<(String, String)>;

pub(crate) struct Client {
    agent: Agent,
    /// The origin and the base path, with no slash at its end.
    pub base: String,
    /// The names of the operations that no redirect may lead to.
    pub off_limits: Vec<String>,
    pub pace: Pace,
}

#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error("{0}")]
    Unreachable(String),
    #[error("no reply came in time")]
    Late,
    #[error("the exchange broke off: {0}")]
    Broken(String),
}

/// How much of a body is read.
#[derive(Clone, Copy)]
pub(crate) struct Bounds {
    pub bytes: u64,
    pub time: Duration,
}

pub(crate) fn check_host(url: &Url, allowed: &[String]) -> Result<(), String> {
    if !["http", "https"].contains(&url.scheme()) {
        return Err("it must begin with http:// or https://".into());
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Err("it must not hold a credential; give that with --tenant".into());
    }
    let host = url.host_str().unwrap_or_default();
    if is_loopback(url) || allowed.iter().any(|one| one.eq_ignore_ascii_case(host)) {
        return Ok(());
    }
    Err(format!(
        "{host} is not loopback. The run writes and deletes, so it is for a disposable instance of \
         your own service; if this is one, add --allow-host {host}"
    ))
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(url::Host::Domain(name)) => name == "localhost",
        Some(url::Host::Ipv4(address)) => address.is_loopback(),
        Some(url::Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

impl Client {
    pub fn new(
        authority: Option<&Path>,
        timeout: Option<Duration>,
        rate: u32,
    ) -> Result<Self, InputError> {
        #[expect(deprecated, reason = "the other provider doubles a build, for test traffic")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let roots = authority.map_or(Ok(RootCerts::WebPki), certificates)?;
        let tls =
            TlsConfig::builder().unversioned_rustls_crypto_provider(provider).root_certs(roots);
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .proxy(None)
            .max_redirects(0)
            .http_status_as_error(false)
            .user_agent(concat!("tenter/", env!("CARGO_PKG_VERSION")))
            .accept("application/json, */*;q=0.8")
            .max_idle_age(MAX_IDLE)
            .timeout_global(timeout);
        Ok(Self {
            agent: config.build().new_agent(),
            base: String::new(),
            off_limits: Vec::new(),
            pace: Pace::new(rate),
        })
    }

    /// Without what the credential adds to the query.
    pub fn url_of(&self, wire: &Wire) -> String {
        let origin = || Url::parse(&self.base).ok().map(|base| base.origin().ascii_serialization());
        let own = wire.base.as_ref().and_then(|path| Some(origin()? + path));
        format!("{}{}", own.as_ref().unwrap_or(&self.base), wire.target)
    }

    pub fn send(
        &self,
        wire: &Wire,
        credential: &Headers,
        bounds: Bounds,
    ) -> Result<Received, Failure> {
        let url = Url::parse(&self.url_of(wire));
        self.send_to(
            url.map_err(|error| Failure::Broken(error.to_string()))?,
            wire,
            credential,
            bounds,
        )
    }

    /// Waits out a rate limit, and follows the redirects that are safe to follow.
    pub fn send_to(
        &self,
        url: Url,
        wire: &Wire,
        credential: &Headers,
        bounds: Bounds,
    ) -> Result<Received, Failure> {
        let follow = |redirect: &Redirect<'_>, wire: &Wire| {
            redirect.next(wire).filter(|next| !self.is_off_limits(next.method, &redirect.to))
        };
        self.exchange(url, wire, Credential(credential.clone()), bounds, follow)
    }

    /// For a login, whose redirect is its answer.
    pub(super) fn send_in_place(
        &self,
        url: Url,
        wire: &Wire,
        bounds: Bounds,
    ) -> Result<Received, Failure> {
        self.exchange(url, wire, Credential::default(), bounds, |_, _| None)
    }

    fn exchange(
        &self,
        mut url: Url,
        wire: &Wire,
        mut credential: Credential,
        bounds: Bounds,
        follow: impl Fn(&Redirect<'_>, &Wire) -> Option<Wire>,
    ) -> Result<Received, Failure> {
        let (mut wire, mut waited) = (wire.clone(), Duration::ZERO);
        let (mut cookies, mut locations, mut bodies) = (Headers::new(), Headers::new(), Vec::new());
        loop {
            let asked = with_keys(&url, &credential);
            let mut received = match self.once(&asked, &wire, &credential, bounds) {
                // The server may have closed a kept connection just then.
                Err(Failure::Broken(_)) if wire.is_safe() => {
                    self.once(&asked, &wire, &credential, bounds)
                }
                other => other,
            }?;
            credential.renew_cookies(&received);
            cookies.extend(received.headers.extract_if(.., |(name, _)| name == "set-cookie"));
            if let Some(wait) = received.wait(waited) {
                waited += wait;
                sleep(wait)?;
                continue;
            }
            let redirect = destination(&asked, &received, &credential).map(|to| Redirect {
                status: received.status,
                from: &asked,
                to,
            });
            let next = redirect
                .as_ref()
                .filter(|_| bodies.len() < MAX_REDIRECTS)
                .and_then(|one| follow(one, &wire));
            received.leads_to_a_login = redirect.as_ref().is_some_and(Redirect::leads_to_a_login);
            received.acknowledges = redirect.as_ref().is_some_and(|one| one.acknowledges(&wire));
            let Some((redirect, next)) = redirect.zip(next) else {
                received.headers.extend(cookies.into_iter().chain(locations));
                bodies.retain(|body: &Vec<u8>| !body.is_empty());
                return Ok(Received { earlier_bodies: bodies, ..received });
            };
            if !redirect.only_moves_a_slash() {
                locations
                    .extend(received.headers.into_iter().filter(|(name, _)| name == "location"));
            }
            bodies.push(received.body[..received.body.len().min(MAX_EARLIER_BYTES)].to_vec());
            (url, wire) = (redirect.to, next);
        }
    }

    fn is_off_limits(&self, method: &str, url: &Url) -> bool {
        let base = Url::parse(&self.base).map(|base| base.path().to_owned()).unwrap_or_default();
        let path = url.path().strip_prefix(base.trim_end_matches('/')).unwrap_or(url.path());
        let asked = format!("{method} {path}");
        let asked: Vec<_> = asked.trim_end_matches('/').split('/').collect();
        self.off_limits.iter().any(|name| {
            let own: Vec<_> = name.trim_end_matches('/').split('/').collect();
            let is_alike = |(own, asked): (&&str, &&str)| own == asked || own.contains('{');
            own.len() == asked.len() && own.iter().zip(&asked).all(is_alike)
        })
    }

    fn once(
        &self,
        url: &Url,
        wire: &Wire,
        credential: &Credential,
        bounds: Bounds,
    ) -> Result<Received, Failure> {
        self.pace.wait_for_a_turn();
        let mut request = ureq::http::Request::builder().method(wire.method).uri(url.as_str());
        for (name, value) in credential.over(&wire.headers) {
            if wire.payload == Payload::None || !name.eq_ignore_ascii_case("content-type") {
                request = request.header(name, value);
            }
        }
        let sent = match &wire.payload {
            Payload::None if ["GET", "HEAD", "DELETE"].contains(&wire.method) => {
                self.run(request, (), bounds)
            }
            Payload::None => self.run(request, "", bounds),
            Payload::Text { media, text } => {
                self.run(request.header("content-type", media), text, bounds)
            }
            Payload::Parts(parts) => {
                let form = parts.iter().fold(Form::new(), with_part);
                let media = format!("multipart/form-data; boundary={}", form.boundary());
                self.run(request.header("content-type", media), form, bounds)
            }
        };
        sent.map_err(|error| match error {
            ureq::Error::Timeout(_) => Failure::Late,
            ureq::Error::Io(error)
                if ![ErrorKind::ConnectionRefused, ErrorKind::InvalidData]
                    .contains(&error.kind())
                    && !error.to_string().contains("lookup") =>
            {
                Failure::Broken(error.to_string())
            }
            ureq::Error::Protocol(_)
            | ureq::Error::Http(_)
            | ureq::Error::LargeResponseHeader(..) => Failure::Broken(error.to_string()),
            // Its own text has the query, and so perhaps a key.
            ureq::Error::BadUri(_) => Failure::Broken("the URL cannot be sent".into()),
            error => {
                Failure::Unreachable(format!("{}: {error}", url.origin().ascii_serialization()))
            }
        })
    }

    fn run(
        &self,
        request: ureq::http::request::Builder,
        body: impl AsSendBody,
        bounds: Bounds,
    ) -> Result<Received, ureq::Error> {
        let request =
            self.agent.configure_request(request.body(body)?).timeout_recv_body(Some(bounds.time));
        let (head, body) = self.agent.run(request.build())?.into_parts();
        let text = |value: &ureq::http::HeaderValue| {
            String::from_utf8_lossy(value.as_bytes()).into_owned()
        };
        let headers =
            head.headers.iter().map(|(name, value)| (name.to_string(), text(value))).collect();
        // Growing by steps would take twice the memory.
        let expected = body.content_length().unwrap_or(0).min(bounds.bytes);
        let mut bytes = Vec::with_capacity(usize::try_from(expected).unwrap_or(0) + 1);
        let is_whole = body.into_reader().take(bounds.bytes + 1).read_to_end(&mut bytes).is_ok();
        let is_cut_off = !is_whole || bytes.len() as u64 > bounds.bytes;
        let status = head.status.as_u16();
        Ok(Received { status, headers, body: bytes, is_cut_off, ..Received::default() })
    }
}

/// The credential's keys prevail over those of the same name.
fn with_keys(url: &Url, credential: &Credential) -> Url {
    let mut whole = url.clone();
    if credential.query().next().is_some() {
        let own =
            url.query_pairs().filter(|(name, _)| credential.query().all(|(key, _)| key != name));
        whole.query_pairs_mut().clear().extend_pairs(own).extend_pairs(credential.query());
    }
    whole
}

/// A service that is told a `Host` redirects to that name, and means itself.
fn destination(from: &Url, received: &Received, credential: &Credential) -> Option<Url> {
    let location = received.header("location").filter(|_| received.status / 100 == 3)?;
    let to = from.join(location).ok()?;
    let is_its_name = |(name, host): &(String, String)| name == "host" && host == to.authority();
    if !credential.headers().iter().any(is_its_name) {
        return Some(to);
    }
    let mut own = from.clone();
    own.set_path(to.path());
    own.set_query(to.query());
    Some(own)
}

fn with_part<'a>(form: Form<'a>, part: &'a super::wire::Part) -> Form<'a> {
    let plain = || match &part.filename {
        Some(filename) => Part::bytes(part.text.as_bytes()).file_name(filename),
        None => Part::text(&part.text),
    };
    let typed = part.media.as_ref().and_then(|media| plain().mime_str(media).ok());
    form.part(&part.name, typed.unwrap_or_else(plain))
}

fn sleep(time: Duration) -> Result<(), Failure> {
    let end = Instant::now() + time;
    while let Some(left) = end.checked_duration_since(Instant::now()).filter(|left| !left.is_zero())
    {
        if is_interrupted() && left > FIRST_WAIT {
            return Err(Failure::Late);
        }
        std::thread::sleep(left.min(FIRST_WAIT));
    }
    Ok(())
}

fn certificates(file: &Path) -> Result<RootCerts, InputError> {
    let text = read_text(file)?;
    let mut all = Vec::new();
    for item in ureq::tls::parse_pem(text.as_bytes()) {
        if let PemItem::Certificate(one) = item.map_err(|error| InputError::at(file, error))? {
            all.push(one);
        }
    }
    if all.is_empty() {
        return Err(InputError::at(file, "it holds no certificate in PEM"));
    }
    Ok(RootCerts::new_with_certs(&all))
}
