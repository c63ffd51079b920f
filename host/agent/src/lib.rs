//! Paddock's agent loop, context builder and model clients.
