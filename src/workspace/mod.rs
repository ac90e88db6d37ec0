//! Repositories, the isolated copies that tasks work in, and the sandbox that confines their commands.
