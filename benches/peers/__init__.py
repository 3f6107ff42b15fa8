"""Measures teardown beside real peers. `benches/compare` installs them and runs this."""
