//! Parsers of the values that several groups of flags take. Clap puts an error after the flag's name.

use std::{
    env,
    net::{SocketAddr, ToSocketAddrs},
    path::{Path, PathBuf},
    time::Duration,
};

use url::{Position, Url};

const SECONDS_IN_A_DAY: u64 = 86_400;

/// Parses a path, and expands a leading `~`, which no shell has done if it comes from the config file.
pub fn path(text: &str) -> Result<PathBuf, &'static str> {
    if text.is_empty() {
        return Err("it is empty");
    }
    let Ok(in_home) = Path::new(text).strip_prefix("~") else { return Ok(text.into()) };
    let home = env::home_dir().ok_or("there is no home directory")?;
    Ok(home.join(in_home))
}

/// Resolves `HOST:PORT` to one address, an IPv4 one if there is a choice.
pub fn address(text: &str) -> Result<SocketAddr, String> {
    let found = text
        .to_socket_addrs()
        .map_err(|error| format!("{error}; write HOST:PORT, such as 127.0.0.1:50051"))?;
    found.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| "the host has no address".into())
}

/// Parses a time from a second to a day.
pub fn at_least_a_second(text: &str) -> Result<Duration, String> {
    let time = humantime::parse_duration(text).map_err(|error| error.to_string())?;
    if !(1..=SECONDS_IN_A_DAY).contains(&time.as_secs()) {
        return Err("it must be from 1s to 1d".into());
    }
    Ok(time)
}

/// Parses the origin of web pages, and writes it as a browser does.
pub fn origin(text: &str) -> Result<String, &'static str> {
    let is_only_origin = |url: &Url| {
        let rest = &url[Position::BeforePath..];
        url.origin().is_tuple() && url.username().is_empty() && rest == "/" && !text.contains('*')
    };
    let url = Url::parse(text).ok().filter(is_only_origin);
    let url = url.ok_or("write SCHEME://HOST or SCHEME://HOST:PORT, with no path and no wildcard")?;
    Ok(url.origin().ascii_serialization())
}
