//! Reading, copies, the sandbox and delivery, with real Git and real bubblewrap.

mod base;
mod copies;
mod delivery;
mod processes;
mod reading;
mod sandbox;
mod site;
