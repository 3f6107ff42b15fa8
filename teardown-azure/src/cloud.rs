//! Azure's clouds, and their addresses.

use std::str::FromStr;

use teardown_core::StartError;

/// One of Azure's separate clouds. It parses from the installer's name for it, or the Azure CLI's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cloud {
    /// `AzurePublicCloud`.
    #[default]
    Public,
    /// `AzureUSGovernmentCloud`.
    Government,
    /// `AzureChinaCloud`.
    China,
}

impl Cloud {
    pub(crate) fn resource_manager(self) -> &'static str {
        match self {
            Self::Public => "https://management.azure.com",
            Self::Government => "https://management.usgovcloudapi.net",
            Self::China => "https://management.chinacloudapi.cn",
        }
    }

    pub(crate) fn graph(self) -> &'static str {
        match self {
            Self::Public => "https://graph.microsoft.com",
            Self::Government => "https://graph.microsoft.us",
            Self::China => "https://microsoftgraph.chinacloudapi.cn",
        }
    }

    pub(crate) fn login(self) -> &'static str {
        match self {
            Self::Public => "https://login.microsoftonline.com",
            Self::Government => "https://login.microsoftonline.us",
            Self::China => "https://login.chinacloudapi.cn",
        }
    }
}

impl FromStr for Cloud {
    type Err = StartError;

    fn from_str(name: &str) -> Result<Self, StartError> {
        match name.trim().to_lowercase().as_str() {
            "azurepubliccloud" | "azurecloud" => Ok(Self::Public),
            "azureusgovernmentcloud" | "azureusgovernment" => Ok(Self::Government),
            "azurechinacloud" => Ok(Self::China),
            "azurestackcloud" => Err(StartError::Input(
                "Azure Stack is not supported, since its APIs are older and differ".into(),
            )),
            _ => Err(StartError::Input(format!(
                "{name:?} is not AzurePublicCloud, AzureUSGovernmentCloud or AzureChinaCloud"
            ))),
        }
    }
}
