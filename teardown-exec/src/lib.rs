//! External commands as teardown providers.
