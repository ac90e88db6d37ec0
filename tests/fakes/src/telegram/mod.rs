//! A fake telegram.
