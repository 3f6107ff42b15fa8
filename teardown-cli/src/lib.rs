//! The teardown command.
