//! Reading, copies, the sandbox and delivery, with real Git, bubblewrap and Landlock.

mod base;
mod copies;
mod delivery;
mod file_kinds;
mod follow_ups;
mod in_place;
mod reading;
mod rebasing;
mod reuse;
mod sandbox;
mod searching;
mod site;
