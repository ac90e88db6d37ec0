//! Documents, apart from any platform. Each adapter checks its own rendering of them.

mod layout;
mod parsing;
mod splitting;
