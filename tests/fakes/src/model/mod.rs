//! A fake model.
