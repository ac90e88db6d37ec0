//! A fake slack.
