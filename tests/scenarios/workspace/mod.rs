//! Reading, copies, the sandbox and delivery, with real Git, bubblewrap and Landlock.

mod base;
mod copies;
mod delivery;
mod reading;
mod sandbox;
mod site;
