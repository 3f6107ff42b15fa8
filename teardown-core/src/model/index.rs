//! Positions in the engine's tables. Each has its own type, so that one cannot be taken for another.

use std::{
    num::NonZeroU32,
    ops::{Index, IndexMut},
};

macro_rules! index {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(crate) struct $name(NonZeroU32);

        impl $name {
            /// The cast is safe, because memory runs out long before a table has 2³² rows. Counting from one keeps an
            /// `Option` of an index as small as the index.
            pub(crate) fn new(position: usize) -> Self {
                Self(NonZeroU32::MIN.saturating_add(position as u32))
            }

            pub(crate) fn position(self) -> usize {
                self.0.get() as usize - 1
            }

            /// Every position of a table with `len` rows.
            pub(crate) fn all(len: usize) -> impl DoubleEndedIterator<Item = Self> + Clone {
                (0..len).map(Self::new)
            }
        }

        impl<T> Index<$name> for Vec<T> {
            type Output = T;

            fn index(&self, ix: $name) -> &T {
                &self[ix.position()]
            }
        }

        impl<T> IndexMut<$name> for Vec<T> {
            fn index_mut(&mut self, ix: $name) -> &mut T {
                &mut self[ix.position()]
            }
        }
    };
}

index! {
    /// A resource of one listing.
    ResourceIx
}

index! {
    /// A task of one graph. The listed resources come first, at their own positions.
    NodeIx
}

index! {
    /// An owner of one selector.
    OwnerIx
}

impl From<ResourceIx> for NodeIx {
    fn from(ix: ResourceIx) -> Self {
        Self(ix.0)
    }
}
