//! How the subjects that ship with Tenter call the world.

use serde_json::{Value, json};
use tenter_engine::{Error, Open};

use super::messages::WorldCall;

pub(super) struct WorldClient {
    agent: ureq::Agent,
    url: String,
}

impl WorldClient {
    pub fn of(open: &Open) -> Result<Self, Error> {
        let url = open
            .more
            .get("world")
            .and_then(Value::as_str)
            .ok_or(Error::internal("there is no `world`"))?;
        let config = ureq::Agent::config_builder()
            .proxy(None)
            .max_idle_connections_per_host(16)
            .max_idle_connections(16);
        Ok(Self { agent: config.build().new_agent(), url: url.to_owned() })
    }

    pub fn call(&self, call: &WorldCall) -> Result<Value, String> {
        let tagged = json!(call);
        let (name, body) =
            tagged.as_object().and_then(|only| only.iter().next()).ok_or("it is no call")?;
        let reply = self.agent.post(format!("{}/{name}", self.url)).send(body.to_string());
        let text = reply
            .and_then(|reply| reply.into_body().read_to_string())
            .map_err(|error| error.to_string())?;
        serde_json::from_str(&text).map_err(|error| error.to_string())
    }
}
