//! Gives `aws-sdk-ec2` one more dependent than the other AWS SDKs have.
//!
//! Cargo starts first on the crates that have the most dependents. `aws-sdk-ec2` takes minutes on
//! one core, so if it starts last, the other cores are idle at the end of the build.
