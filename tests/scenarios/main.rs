mod configuration;
mod decoding;
mod workspace;
