//! libpq's connection settings, from the URL and the `PG*` variables.
//!
//! sqlx skips those that it does not know, logs their values, and takes a bad variable for an absent one. So
//! they are read here first: each is either honoured or refused, and no message quotes a value.

use std::{collections::BTreeMap, net::IpAddr, path::PathBuf};

use sqlx::postgres::PgSslMode;
use url::Url;

use crate::error::{Error, Result};

/// How far proverd honours a parameter.
#[derive(Clone, Copy)]
enum Support {
    /// It is passed on to sqlx.
    Full,
    /// With these values it asks for nothing more than is done anyway.
    Only(&'static [&'static str]),
    /// It tunes how a dead server is noticed, or the like, and proverd has its own ways.
    Unused,
}

use Support::{Full, Only, Unused};

const SSL_MODES: &[&str] = &["disable", "allow", "prefer", "require", "verify-ca", "verify-full"];

/// Each parameter, with the variable that stands in for it and how far it is honoured.
const PARAMETERS: &[(&str, Option<&str>, Support)] = &[
    ("host", None, Full),
    ("hostaddr", Some("PGHOSTADDR"), Full),
    ("port", Some("PGPORT"), Full),
    ("dbname", None, Full),
    ("user", None, Full),
    ("password", None, Full),
    ("application_name", None, Full),
    ("options", None, Full),
    ("statement-cache-capacity", None, Full),
    ("sslmode", Some("PGSSLMODE"), Only(SSL_MODES)),
    ("sslrootcert", Some("PGSSLROOTCERT"), Full),
    ("sslcert", Some("PGSSLCERT"), Full),
    ("sslkey", Some("PGSSLKEY"), Full),
    ("requiressl", Some("PGREQUIRESSL"), Only(&["0", "1"])),
    ("channel_binding", Some("PGCHANNELBINDING"), Only(&["disable", "prefer"])),
    ("gssencmode", Some("PGGSSENCMODE"), Only(&["disable", "prefer"])),
    ("sslcertmode", Some("PGSSLCERTMODE"), Only(&["allow"])),
    ("sslcompression", Some("PGSSLCOMPRESSION"), Only(&["0"])),
    ("sslnegotiation", Some("PGSSLNEGOTIATION"), Only(&["postgres"])),
    ("sslsni", Some("PGSSLSNI"), Only(&["1"])),
    ("ssl_min_protocol_version", Some("PGSSLMINPROTOCOLVERSION"), Only(&["TLSv1", "TLSv1.1", "TLSv1.2"])),
    ("ssl_max_protocol_version", Some("PGSSLMAXPROTOCOLVERSION"), Only(&["TLSv1.3"])),
    // A daemon does not start on a server that cannot be written, and leaves one that turns read-only.
    ("target_session_attrs", Some("PGTARGETSESSIONATTRS"), Only(&["any", "read-write", "primary"])),
    ("require_auth", Some("PGREQUIREAUTH"), Only(&[])),
    ("requirepeer", Some("PGREQUIREPEER"), Only(&[])),
    ("service", Some("PGSERVICE"), Only(&[])),
    ("passfile", None, Only(&[])),
    ("sslcrl", Some("PGSSLCRL"), Only(&[])),
    ("sslcrldir", Some("PGSSLCRLDIR"), Only(&[])),
    ("sslpassword", None, Only(&[])),
    ("client_encoding", None, Unused),
    ("connect_timeout", None, Unused),
    ("fallback_application_name", None, Unused),
    ("keepalives", None, Unused),
    ("keepalives_count", None, Unused),
    ("keepalives_idle", None, Unused),
    ("keepalives_interval", None, Unused),
    ("tcp_user_timeout", None, Unused),
];

/// A server that must show a certificate from the authorities in one file, and from no others.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct PrivateTrust {
    /// The file of the authorities' certificates.
    pub authorities: PathBuf,
    /// Whether the certificate must also name the host.
    pub checks_name: bool,
    pub client_certificate: Option<PathBuf>,
    pub client_key: Option<PathBuf>,
    /// Where to connect, in place of the host's own address.
    pub address: Option<IpAddr>,
}

/// How to connect, once every parameter and variable has been checked.
pub(super) struct Settings {
    /// The URL for sqlx, which has only parameters that sqlx knows.
    pub url: Url,
    /// The authorities that the server is held to, if they are not the system's.
    pub private_trust: Option<PrivateTrust>,
}

/// The error for a URL that cannot be parsed. The URL is never quoted, since it may hold a password.
pub(super) fn invalid_url() -> Error {
    Error::Config("--database-url is not a valid PostgreSQL URL".into())
}

fn refused(message: String) -> Error {
    Error::Config(format!("the database: {message}"))
}

/// libpq's name and value for a parameter that sqlx or JDBC spells in another way.
fn canonical<'a>(name: &'a str, value: &'a str) -> (&'a str, &'a str) {
    match (name, value) {
        ("ssl", "true") => ("sslmode", "require"),
        ("ssl-mode", _) => ("sslmode", value),
        ("ssl-root-cert" | "ssl-ca", _) => ("sslrootcert", value),
        ("ssl-cert", _) => ("sslcert", value),
        ("ssl-key", _) => ("sslkey", value),
        _ => (name, value),
    }
}

/// Refuses a value that would not be honoured. `source` is the parameter or the variable that gave the value.
fn check_value(source: &str, value: &str, support: Support) -> Result<()> {
    match support {
        Only([]) if !value.is_empty() => Err(refused(format!("{source} is not supported; leave it out"))),
        Only(allowed @ [_, ..]) if !allowed.iter().any(|one| one.eq_ignore_ascii_case(value)) => {
            Err(refused(format!("{source} is supported only as one of: {}", allowed.join(", "))))
        }
        _ => Ok(()),
    }
}

impl Settings {
    /// Checks the URL's parameters and the environment, which `variable` looks up.
    pub fn read(url: &str, variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let given = Url::parse(url).map_err(|_| invalid_url())?;
        let mut url = given.clone();
        url.set_query(None);
        let mut values = BTreeMap::new();
        for (name, value) in given.query_pairs() {
            let (name, value) = canonical(&name, &value);
            let family = if name.starts_with("options[") { "options" } else { name };
            let Some(&(known, _, support)) = PARAMETERS.iter().find(|(known, ..)| *known == family) else {
                // A password with a stray `?` or `&` in it ends up here, so this is not quoted either.
                return Err(refused("--database-url has a parameter that is not one of libpq's".into()));
            };
            check_value(known, value, support)?;
            match support {
                Full => {
                    url.query_pairs_mut().append_pair(name, value);
                }
                Unused => tracing::warn!(parameter = known, "this parameter of the database has no effect"),
                Only(_) => {}
            }
            values.insert(known, value.to_owned());
        }
        for &(name, source, support) in PARAMETERS {
            if !values.contains_key(name)
                && let Some(source) = source
                && let Some(value) = variable(source)
            {
                check_value(source, &value, support)?;
                values.insert(name, value);
            }
        }
        values.retain(|_, value| !value.is_empty());
        if url.port().is_none() && values.get("port").is_some_and(|port| port.parse::<u16>().is_err()) {
            return Err(refused("port or PGPORT is not a port's number".into()));
        }
        let usual_authorities = variable("HOME").map(|home| PathBuf::from(home).join(".postgresql/root.crt"));
        Self::with_tls(url, &values, usual_authorities.filter(|file| file.exists()))
    }

    /// Settles the TLS mode and whom it trusts. `usual` is libpq's default file of authorities, if it exists.
    fn with_tls(mut url: Url, values: &BTreeMap<&str, String>, usual: Option<PathBuf>) -> Result<Self> {
        let value = |name| values.get(name).map(String::as_str);
        let trusts_system = value("sslrootcert") == Some("system");
        let mode_name = match value("sslmode") {
            Some(mode) => mode.to_ascii_lowercase(),
            None if trusts_system => "verify-full".into(),
            None if value("requiressl") == Some("1") => "require".into(),
            None => "prefer".into(),
        };
        url.query_pairs_mut().append_pair("sslmode", &mode_name);
        let mode: PgSslMode = mode_name.parse().map_err(|_| invalid_url())?;
        let address = value("hostaddr").map(str::parse).transpose();
        let address = address.map_err(|_| refused("hostaddr or PGHOSTADDR is not an IP address".into()))?;

        let authorities =
            if trusts_system { None } else { value("sslrootcert").map(PathBuf::from).or(usual) };
        let private_trust = match (mode, authorities) {
            // As in libpq, a root certificate makes `require` check the chain.
            (PgSslMode::Require | PgSslMode::VerifyCa | PgSslMode::VerifyFull, Some(authorities)) => {
                Some(PrivateTrust {
                    authorities,
                    checks_name: matches!(mode, PgSslMode::VerifyFull),
                    client_certificate: value("sslcert").map(PathBuf::from),
                    client_key: value("sslkey").map(PathBuf::from),
                    address,
                })
            }
            (PgSslMode::VerifyFull, None) => {
                // sqlx always trusts the system's authorities, and would take `system` for a file.
                url.query_pairs_mut().append_pair("sslrootcert", "/dev/null");
                None
            }
            _ if matches!(mode, PgSslMode::VerifyCa) || trusts_system => {
                return Err(refused(
                    "anyone can get a certificate from the system's authorities, so they need \
                     sslmode=verify-full; or name your own authority in sslrootcert"
                        .into(),
                ));
            }
            _ => None,
        };
        Ok(Self { url, private_trust })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(query: &str, variables: &[(&str, &str)]) -> Result<Settings> {
        let variable =
            |name: &str| variables.iter().find(|pair| pair.0 == name).map(|pair| pair.1.to_owned());
        Settings::read(&format!("postgres://user@db.example/jobs?{query}"), variable)
    }

    #[test]
    fn a_root_certificate_is_held_to_in_every_mode_that_requires_tls() {
        let checks_name =
            |query, variables| read(query, variables).unwrap().private_trust.map(|t| t.checks_name);
        assert_eq!(checks_name("sslmode=require&sslrootcert=ca.pem", &[]), Some(false));
        assert_eq!(checks_name("ssl=true", &[("PGSSLROOTCERT", "ca.pem")]), Some(false));
        assert_eq!(checks_name("ssl-ca=ca.pem", &[("PGREQUIRESSL", "1")]), Some(false));
        assert_eq!(checks_name("sslrootcert=ca.pem", &[("PGSSLMODE", "verify-full")]), Some(true));
        assert_eq!(checks_name("sslmode=require", &[]), None);
        assert_eq!(checks_name("sslmode=disable&sslrootcert=ca.pem", &[("PGSSLMODE", "require")]), None);
        let system = read("sslrootcert=system", &[]).unwrap();
        assert!(system.private_trust.is_none() && system.url.as_str().contains("sslmode=verify-full"));
    }

    #[test]
    fn what_would_not_be_done_is_refused_and_never_quoted() {
        for (query, variables, named) in [
            ("", &[("PGSSLMODE", "hunter2")][..], "PGSSLMODE"),
            ("", &[("PGSSLMODE", "")], "PGSSLMODE"),
            ("", &[("PGCHANNELBINDING", "require")], "PGCHANNELBINDING"),
            ("", &[("PGPORT", "hunter2")], "PGPORT"),
            ("", &[("PGSERVICE", "hunter2")], "PGSERVICE"),
            ("sslmode=hunter2", &[], "sslmode"),
            ("channel_binding=require", &[], "channel_binding"),
            ("gssencmode=require", &[], "gssencmode"),
            ("sslpassword=hunter2", &[], "sslpassword"),
            ("sslcrl=hunter2", &[], "sslcrl"),
            ("ssl_min_protocol_version=TLSv1.3", &[], "ssl_min_protocol_version"),
            ("hunter2=hunter2", &[], "parameter"),
            ("sslmode=verify-ca", &[], "verify-full"),
            ("sslmode=require&sslrootcert=system", &[], "verify-full"),
        ] {
            let message = read(query, variables).err().unwrap().to_string();
            assert!(message.contains(named) && !message.contains("hunter2"), "{message}");
        }
    }

    #[test]
    fn sqlx_gets_only_what_it_knows() {
        let settings = read("connect_timeout=5&channel_binding=prefer&options[search_path]=a&user=b", &[]);
        assert_eq!(settings.unwrap().url.query(), Some("options%5Bsearch_path%5D=a&user=b&sslmode=prefer"));
    }
}
