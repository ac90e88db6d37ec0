mod configuration;
mod decoding;
