mod configuration;
mod decoding;
mod harness;
mod operation;
mod providers;
mod tasks;
mod workspace;
