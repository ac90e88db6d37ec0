//! Markdown for property tests.
