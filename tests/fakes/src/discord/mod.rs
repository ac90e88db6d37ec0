//! A fake discord.
