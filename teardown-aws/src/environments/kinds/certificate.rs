//! ACM certificates.

use async_trait::async_trait;
use aws_sdk_acm::types::{CertificateDetail, CertificateKeyPairOrigin, Filters, KeyAlgorithm};
use teardown_core::{Error, ErrorKind, Item, Result, Step};

use crate::{
    environments::{
        names::*,
        refs::{self, name_in},
        service::{Service, call, named, pages, spec},
    },
    errors::managed_by_service,
    kinds::{Found, Spec, elb, tags},
    session::Session,
};

pub(crate) struct Certificates;

#[async_trait]
impl Service for Certificates {
    const DELETE: &str = "acm:DeleteCertificate";

    fn spec(&self) -> Spec {
        spec(CERTIFICATE)
    }

    async fn list(&self, aws: &Session<'_>, only: Option<&str>) -> Result<Vec<Found>> {
        let arns = match only {
            Some(arn) => vec![arn.to_owned()],
            None => {
                // Without key types, only RSA 2048 is listed.
                let types = KeyAlgorithm::values().iter().map(|&it| it.into());
                let every_type = Filters::builder()
                    .set_key_types(Some(types.collect()))
                    .build();
                // Without origins, those that came through ACME are left out.
                let origins = CertificateKeyPairOrigin::values()
                    .iter()
                    .map(|&it| it.into());
                let request = aws.acm().list_certificates().includes(every_type);
                let request = request.set_certificate_key_pair_origins(Some(origins.collect()));
                let all = pages!(
                    aws,
                    "acm:ListCertificates",
                    request,
                    certificate_summary_list
                )?;
                all.into_iter()
                    .filter_map(|it| it.certificate_arn)
                    .collect()
            }
        };
        Ok(arns
            .iter()
            .map(|arn| named(aws.key(CERTIFICATE, arn), name_in(arn)))
            .collect())
    }

    async fn complete(&self, aws: &Session<'_>, certificate: Found) -> Result<Option<Found>> {
        let arn = certificate.resource.key.id();
        let Some(it) = describe(aws, arn).await? else {
            return Ok(None);
        };
        let request = aws.acm().list_tags_for_certificate().certificate_arn(arn);
        let reply = call!(aws, "acm:ListTagsForCertificate", request)?;
        let is_balancer = |user: &&String| {
            refs::by_arn(aws, user)
                .is_some_and(|it| [elb::BALANCER, elb::CLASSIC_BALANCER].contains(&it.kind()))
        };
        let (balancers, others): (Vec<_>, Vec<_>) = it.in_use_by().iter().partition(is_balancer);
        let in_use = others.first().map(|user| {
            Error::new(ErrorKind::Unsupported, format!("it is in use by {user}"))
                .with_hint("Remove the certificate from that resource, then run again.")
        });
        let mut certificate = certificate
            .tagged(tags!(reply.tags()))
            .used_by(refs::to_arns(aws, balancers))
            .created(it.created_at())
            .obstacle(
                it.managed_by()
                    .map(|service| managed_by_service(service.as_str())),
            )
            .obstacle(in_use);
        certificate.resource.name = it.domain_name;
        Ok(Some(certificate))
    }

    /// ACM learns late that a balancer has gone, and refuses until then.
    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        let now = describe(aws, item.key.id()).await?;
        if let Some(user) = now.iter().flat_map(|it| it.in_use_by()).next() {
            return Err(Error::new(
                ErrorKind::InUse,
                format!("ACM says that {user} uses it"),
            ));
        }
        call!(
            aws,
            Self::DELETE,
            aws.acm()
                .delete_certificate()
                .certificate_arn(item.key.id())
        )?;
        Ok(Step::Gone)
    }
}

async fn describe(aws: &Session<'_>, arn: &str) -> Result<Option<CertificateDetail>> {
    let request = aws.acm().describe_certificate().certificate_arn(arn);
    Ok(call!(aws, "acm:DescribeCertificate", request)?.certificate)
}
