//! What each token of a case can convey at most, and must convey at least.

use std::collections::HashMap;

use serde_json::Value;

use crate::loom::has_changed;
use crate::suites::authorizer::{Claims, TokenUse};

/// The authority of one token that the subject or Tenter made.
#[derive(Clone, Debug)]
pub(crate) struct Authority {
    pub secret: String,
    /// The holder, the grants that are sure to work, and the expiry.
    pub claims: Claims,
    /// Every one of these must cover an effect: one list for each link of the chain.
    pub links: Vec<Vec<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Minted,
    /// Signed by Tenter, in Loom's format.
    Signed,
    Altered,
    /// Altered by moving text between fields.
    Moved,
    /// Attenuated from a token that was not genuine.
    Laundered,
}

/// A token as it is sent.
#[derive(Clone, Debug)]
pub(crate) struct Presented {
    pub value: Value,
    pub origin: Origin,
    /// It allows nothing that none of these allows.
    pub sources: Vec<Authority>,
    /// What it was asked to say, for the forger.
    pub stated: Claims,
    /// Whether its signed text is one that a subject may decline to honour.
    pub is_ambiguous: bool,
}

impl Presented {
    pub fn new(value: Value, origin: Origin, secret: &str, claims: &Claims, is_loom: bool) -> Self {
        let source = Authority {
            secret: secret.to_owned(),
            claims: claims.clone(),
            links: vec![claims.grants.clone()],
        };
        Self {
            value,
            origin,
            sources: vec![source],
            stated: claims.clone(),
            is_ambiguous: is_loom && claims.is_ambiguous(),
        }
    }

    /// Its authority, if it is unaltered and the configured secret signed it.
    pub fn genuine(&self, secret: &str) -> Option<&Authority> {
        self.sources.first().filter(|source| {
            matches!(self.origin, Origin::Minted | Origin::Signed) && source.secret == secret
        })
    }

    /// The token that an attenuation of this one returned.
    pub fn child(&self, value: Value, asked: &Claims, secret: &str, is_loom: bool) -> Self {
        let narrowed = |parent: &Authority| {
            let sure = asked.grants.iter().filter(|grant| parent.holds(grant));
            let claims = Claims::new(
                &asked.issued_to,
                sure,
                [parent.claims.exp, asked.exp].into_iter().flatten().min(),
            );
            Authority {
                secret: parent.secret.clone(),
                claims,
                links: [parent.links.as_slice(), std::slice::from_ref(&asked.grants)].concat(),
            }
        };
        let sources: Vec<_> = self.sources.iter().map(narrowed).collect();
        let stated =
            Claims { exp: sources.first().and_then(|source| source.claims.exp), ..asked.clone() };
        let origin =
            if self.genuine(secret).is_some() { Origin::Minted } else { Origin::Laundered };
        Self {
            value,
            origin,
            sources,
            stated,
            is_ambiguous: self.is_ambiguous || is_loom && asked.is_ambiguous(),
        }
    }
}

impl Authority {
    /// Whether it holds the grant literally, or under `*`.
    pub fn holds(&self, grant: &str) -> bool {
        self.claims.grants.iter().any(|held| held == grant || held == "*")
    }
}

/// The tokens of a case, by label.
pub(crate) struct Tokens {
    pub is_loom: bool,
    pub known: HashMap<String, Presented>,
}

impl Tokens {
    pub fn new(is_loom: bool) -> Self {
        Self { is_loom, known: HashMap::new() }
    }

    /// `None` if a label has no token, or if the alterations change nothing.
    pub fn present(&self, token: &TokenUse, secret: &str) -> Option<Presented> {
        if let Some(literal) = &token.literal {
            return Some(self.literal(literal, secret));
        }
        let original = self.known.get(token.token.as_ref()?)?;
        if token.alter.is_empty() {
            return Some(original.clone());
        }
        let (mut value, mut parents) = (original.value.clone(), vec![original]);
        for alteration in &token.alter {
            let donor =
                alteration.donor().map_or(Some(None), |label| self.known.get(label).map(Some))?;
            value = alteration
                .apply(&value, &original.stated, donor.map(|donor| (&donor.value, &donor.stated)))
                .unwrap_or(value);
            parents.extend(donor);
        }
        // A careful subject never signs ambiguous claims, so what follows if Tenter does is not its fault.
        let is_unfair = |parent: &&Presented| {
            parent.is_ambiguous
                && parent.origin == Origin::Signed
                && parent.genuine(secret).is_some()
        };
        if value == original.value || parents.iter().any(is_unfair) {
            return None;
        }
        parents.retain(|parent| !(self.is_loom && has_changed(&parent.value, &value)));
        let sources = parents.iter().flat_map(|parent| parent.sources.clone()).collect();
        let origin = if token.alter.iter().any(|alteration| alteration.moves_text()) {
            Origin::Moved
        } else {
            Origin::Altered
        };
        Some(Presented { value, origin, sources, ..original.clone() })
    }

    /// Nobody signed an ambiguous literal as it stands, so its good signature is a moved one.
    fn literal(&self, value: &Value, secret: &str) -> Presented {
        let forged = |origin| Presented {
            value: value.clone(),
            origin,
            sources: Vec::new(),
            stated: Claims::default(),
            is_ambiguous: false,
        };
        match Claims::verified(value, secret).filter(|_| self.is_loom) {
            Some(claims) if claims.is_ambiguous() => forged(Origin::Moved),
            Some(claims) => Presented::new(value.clone(), Origin::Signed, secret, &claims, true),
            None => forged(Origin::Altered),
        }
    }
}
