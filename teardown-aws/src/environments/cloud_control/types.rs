//! The resource types that Cloud Control can read and delete. `generate_types.py` writes the two tables.

use std::sync::LazyLock;

use crate::arn::Arn;

/// How a type's identifier follows from its ARN.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Identifier {
    Arn,
    /// It is probably the ARN's last part.
    Name,
    /// It has several parts, so only a listing gives it.
    Listed,
}

/// Whether other resources' ARNs begin in the same way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Shape {
    Alone,
    /// The other resources' ARNs continue after this one's name.
    Parent,
    Child,
}

/// The types that an ARN may be of.
pub(super) struct Candidates<'a> {
    pub(super) types: Vec<&'static Type>,
    pub(super) arn: &'a str,
    /// What follows the types' prefix.
    pub(super) name: &'a str,
    /// The ARN may also be of a type that is not among them.
    pub(super) is_open: bool,
}

impl Candidates<'_> {
    pub(super) fn may_hold_data(&self) -> bool {
        self.types.iter().any(|it| is_data(it.name))
    }
}

#[derive(Debug)]
pub(crate) struct Type {
    service: &'static str,
    /// How the resource part of its ARNs begins.
    prefix: &'static str,
    shape: Shape,
    pub(super) name: &'static str,
    pub(super) identifier: Identifier,
    /// A JSON pointer.
    pub(super) tags: &'static str,
}

impl Type {
    fn kind(&self) -> String {
        let arn = Arn {
            partition: "",
            service: self.service,
            region: "",
            account: "",
            resource: self.prefix,
        };
        arn.kind()
    }
}

fn rows(table: &'static str) -> impl Iterator<Item = &'static str> {
    table.lines().filter(|it| !it.starts_with('#'))
}

static TYPES: LazyLock<Vec<Type>> = LazyLock::new(|| {
    let parse = |row: &'static str| {
        let [service, prefix, shape, name, identifier, tags] =
            row.split('\t').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let identifier = match identifier {
            "arn" => Identifier::Arn,
            "name" => Identifier::Name,
            _ => Identifier::Listed,
        };
        let shape = match shape {
            "alone" => Shape::Alone,
            "parent" => Shape::Parent,
            _ => Shape::Child,
        };
        Some(Type {
            service,
            prefix,
            shape,
            name,
            identifier,
            tags,
        })
    };
    rows(include_str!("types.tsv")).filter_map(parse).collect()
});

/// `None` if no type fits.
pub(super) fn of(text: &str) -> Option<Candidates<'_>> {
    let arn = Arn::parse(text)?;
    let fitting = || {
        TYPES
            .iter()
            .filter(|it| it.service == arn.service && arn.resource.starts_with(it.prefix))
    };
    let longest = fitting().max_by_key(|it| it.prefix.len())?;
    let name = &arn.resource[longest.prefix.len()..];
    let is_open = longest.shape != Shape::Alone && name.contains(['/', ':']);
    let fits = |it: &&Type| match is_open {
        // Only the whole ARN can tell a child from its parent.
        true => it.identifier == Identifier::Arn,
        false => it.shape != Shape::Child,
    };
    let types: Vec<&Type> = fitting()
        .filter(|it| it.prefix == longest.prefix)
        .filter(fits)
        .collect();
    (!types.is_empty() && !name.is_empty()).then_some(Candidates {
        types,
        arn: text,
        name,
        is_open,
    })
}

/// Whether deleting a resource of this CloudFormation type destroys data.
pub(crate) fn is_data(type_name: &str) -> bool {
    rows(include_str!("data_types.txt")).any(|it| it == type_name)
}

/// Whether any type that holds data has this kind.
pub(crate) fn holds_data(kind: &str) -> bool {
    TYPES.iter().any(|it| it.kind() == kind && is_data(it.name))
}

#[cfg(test)]
mod tests {
    use std::{collections::HashSet, fs};

    use super::*;
    use crate::{environments, kinds};

    #[test]
    fn every_row_is_read() {
        assert_eq!(TYPES.len(), rows(include_str!("types.tsv")).count());
    }

    #[test]
    fn the_manual_counts_native_and_generic_kinds() {
        let native: Vec<&str> = kinds::all().map(|it| it.spec().arn_type).collect();
        let is_generic = |it: &&Type| {
            !native
                .iter()
                .any(|native| native.trim_end_matches(':') == it.kind())
        };
        let generic = HashSet::<&str>::from_iter(TYPES.iter().filter(is_generic).map(|it| it.name));
        let page = fs::read_to_string(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/../docs/aws-environments.md"
        ))
        .unwrap();
        let own = environments::HANDLERS.len();
        for row in [
            format!("| Native, for clusters | {} |", native.len() - own),
            format!("| Native, for applications | {own} |"),
            format!("| Generic, through Cloud Control | {} |", generic.len()),
        ] {
            assert!(page.contains(&row), "{row}");
        }
    }

    #[test]
    fn an_arn_gives_its_type_unless_it_is_a_childs() {
        let name = |resource: &str| {
            of(&format!("arn:aws:{resource}"))
                .filter(|it| !it.is_open)
                .map(|it| it.types[0].name)
        };
        assert_eq!(
            name("states:r:1:stateMachine:pay"),
            Some("AWS::StepFunctions::StateMachine")
        );
        assert_eq!(name("states:r:1:stateMachine:pay:live"), None);
        assert_eq!(
            name("apigateway:r::/restapis/a1"),
            Some("AWS::ApiGateway::RestApi")
        );
        assert_eq!(name("apigateway:r::/restapis/a1/stages/prod"), None);
        assert_eq!(name("organizations::1:account/o-1/2"), None);
        assert!(holds_data("kinesis:stream") && !holds_data("states:stateMachine"));
    }
}
