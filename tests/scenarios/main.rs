mod configuration;
mod decoding;
mod providers;
mod workspace;
