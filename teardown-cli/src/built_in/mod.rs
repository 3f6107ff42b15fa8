//! The platforms of this repository. Each has a file and a cargo feature.

#[cfg(feature = "aws")]
mod aws;
#[cfg(feature = "azure")]
mod azure;
#[cfg(feature = "gcp")]
mod gcp;
#[cfg(feature = "k8s")]
mod k8s;
#[cfg(feature = "tkgi")]
mod tkgi;
#[cfg(feature = "vsphere")]
mod vsphere;

use crate::App;

pub(crate) fn add_to(app: App) -> App {
    #[cfg(feature = "aws")]
    let app = app.platform(aws::AwsPlatform);
    #[cfg(feature = "azure")]
    let app = app.platform(azure::AzurePlatform);
    #[cfg(feature = "gcp")]
    let app = app.platform(gcp::GcpPlatform);
    #[cfg(feature = "k8s")]
    let app = app.platform(k8s::KubernetesPlatform);
    #[cfg(feature = "tkgi")]
    let app = app.platform(tkgi::TkgiPlatform);
    #[cfg(feature = "vsphere")]
    let app = app.platform(vsphere::VSpherePlatform);
    app
}
