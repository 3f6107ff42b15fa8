//! Listings that come in pages.

use super::{Api, Context};
use crate::{
    model::{Error, ErrorKind, Result},
    util::FastSet,
};

impl Context {
    /// Gathers every page of a listing, making each request as [`call`](Self::call) does.
    ///
    /// `fetch` takes a page token, which is `None` for the first page. It returns the page's items and the next token,
    /// which is `None` or empty after the last page. An empty page does not end the listing. A repeated token is an
    /// error. After any error, no items are returned.
    pub async fn pages<T, F>(
        &self,
        api: impl Into<Api>,
        fetch: impl Fn(Option<String>) -> F,
    ) -> Result<Vec<T>>
    where
        F: Future<Output = Result<(Vec<T>, Option<String>)>>,
    {
        let api = api.into();
        let mut all = Vec::new();
        let mut tokens = Tokens::default();
        loop {
            let (items, next) = self
                .call(api.clone(), || fetch(tokens.current.clone()))
                .await?;
            all.extend(items);
            if !tokens.advance(next, &api)? {
                return Ok(all);
            }
        }
    }
}

#[derive(Default)]
struct Tokens {
    current: Option<String>,
    seen: FastSet<String>,
}

impl Tokens {
    /// Returns whether there is another page.
    fn advance(&mut self, next: Option<String>, api: &Api) -> Result<bool> {
        let Some(next) = next.filter(|token| !token.is_empty()) else {
            return Ok(false);
        };
        if !self.seen.insert(next.clone()) {
            let error = Error::new(
                ErrorKind::Invalid,
                "the same page token came twice, so the listing would never end",
            );
            return Err(error.with_operation(api.name.clone()));
        }
        self.current = Some(next);
        Ok(true)
    }
}
