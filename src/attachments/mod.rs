//! Makes the files that people send readable to the agent.
