//! A client for the proverd daemon.
