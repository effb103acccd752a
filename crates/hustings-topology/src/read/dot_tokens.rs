//! The tokens of the DOT language.

use std::borrow::Cow;

use super::error::{Fault, offset_in, quoted};

const KEYWORDS: [&str; 6] = ["strict", "graph", "digraph", "subgraph", "node", "edge"];
const PUNCTUATION: [&str; 10] = ["--", "->", "{", "}", "[", "]", ";", ",", ":", "="];

#[derive(Debug, PartialEq)]
pub(super) enum Token<'a> {
    /// Punctuation, or a keyword in lower case.
    Symbol(&'static str),
    Id(Id<'a>),
    End,
}

/// A name, a numeral or a string, without its delimiters.
#[derive(Debug, PartialEq)]
pub(super) struct Id<'a> {
    pub(super) text: Cow<'a, str>,
    pub(super) html: bool,
}

/// A stream of tokens, with the next one in view.
pub(super) struct Tokens<'a> {
    pub(super) next: Token<'a>,
    /// Where the next token begins.
    pub(super) at: usize,
    text: &'a str,
    rest: &'a str,
}

impl<'a> Tokens<'a> {
    pub(super) fn new(text: &'a str) -> Result<Self, Fault> {
        let mut tokens = Self { next: Token::End, at: 0, text, rest: text };
        tokens.advance()?;
        Ok(tokens)
    }

    pub(super) fn sees(&self, symbol: &'static str) -> bool {
        self.next == Token::Symbol(symbol)
    }

    /// Takes `symbol` if it is next.
    pub(super) fn eat(&mut self, symbol: &'static str) -> Result<bool, Fault> {
        let seen = self.sees(symbol);
        if seen {
            self.advance()?;
        }
        Ok(seen)
    }

    /// Takes an id if one is next.
    pub(super) fn eat_id(&mut self) -> Result<Option<Id<'a>>, Fault> {
        if matches!(self.next, Token::Id(_))
            && let Token::Id(id) = self.advance()?
        {
            return Ok(Some(id));
        }
        Ok(None)
    }

    /// Takes the id that must be next, and that stands for `what`.
    pub(super) fn id(&mut self, what: &str) -> Result<Id<'a>, Fault> {
        self.eat_id()?.ok_or_else(|| self.expected(what))
    }

    pub(super) fn expected(&self, what: &str) -> Fault {
        let syntax = "correct the DOT syntax here";
        let (found, fix) = match &self.next {
            Token::Symbol(word) if KEYWORDS.contains(word) => {
                (format!("the keyword `{word}`"), "put it in double quotes if it is a name")
            }
            Token::Symbol(symbol) => (quoted(symbol), syntax),
            Token::Id(id) => (quoted(&id.text), syntax),
            Token::End => {
                ("the end of the file".into(), "get the whole file if this one is cut off")
            }
        };
        let at = self.at.min(self.text.trim_end().len());
        Fault::at(at, format!("expected {what}, found {found}"), fix)
    }

    fn advance(&mut self) -> Result<Token<'a>, Fault> {
        self.skip_blanks()?;
        self.at = offset_in(self.text, self.rest);
        let token = if self.rest.is_empty() {
            Token::End
        } else if let Some(symbol) =
            PUNCTUATION.iter().find(|symbol| self.rest.starts_with(*symbol))
        {
            self.take(symbol.len());
            Token::Symbol(symbol)
        } else if self.rest.starts_with(['"', '<']) {
            Token::Id(self.strings()?)
        } else {
            self.word()?
        };
        Ok(std::mem::replace(&mut self.next, token))
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    fn skip_blanks(&mut self) -> Result<(), Fault> {
        loop {
            self.rest = self.rest.trim_start();
            if self.rest.starts_with('#') || self.rest.starts_with("//") {
                self.rest = self.rest.trim_start_matches(|c| c != '\n');
            } else if let Some(comment) = self.rest.strip_prefix("/*") {
                self.rest =
                    comment.split_once("*/").ok_or_else(|| self.unclosed("this comment"))?.1;
            } else {
                return Ok(());
            }
        }
    }

    /// A keyword, a name or a numeral.
    fn word(&mut self) -> Result<Token<'a>, Fault> {
        let in_word = |c: char| c.is_ascii_alphanumeric() || "_.".contains(c) || !c.is_ascii();
        let ends_word = |&(at, c): &(usize, char)| match c {
            '-' => self.rest[at + 1..].starts_with(['-', '>']),
            _ => !in_word(c) && c != '#',
        };
        let length = self.rest.char_indices().find(ends_word).map_or(self.rest.len(), |(at, _)| at);
        // An ASCII character that starts no token is a word by itself, and refused below.
        let word = self.take(length.max(1));
        if let Some(keyword) = KEYWORDS.iter().find(|keyword| keyword.eq_ignore_ascii_case(word)) {
            return Ok(Token::Symbol(keyword));
        }
        // Graphviz would split `1a`, `a.b` or `leaf-1` into two ids, and take a word processor's
        // dashes, quotes and blanks for letters. Nobody means either.
        let is_name = word.starts_with(|c: char| in_word(c) && !c.is_ascii_digit())
            && !word.contains(|c: char| c.is_whitespace() || ".-#–—“”„".contains(c));
        if !is_name && word.parse::<f64>().is_err() {
            let cause = format!("{} is neither a name nor a number", quoted(word));
            let fix = "put the whole id in double quotes, or retype what a word processor changed";
            return Err(Fault::at(self.at, cause, fix));
        }
        Ok(Token::Id(Id { text: word.into(), html: false }))
    }

    /// One string, or several that `+` joins.
    fn strings(&mut self) -> Result<Id<'a>, Fault> {
        let html = self.rest.starts_with('<');
        let mut text = self.string()?;
        loop {
            self.skip_blanks()?;
            let Some(rest) = self.rest.strip_prefix('+') else { return Ok(Id { text, html }) };
            self.rest = rest;
            self.skip_blanks()?;
            text.to_mut().push_str(&self.string()?);
        }
    }

    fn string(&mut self) -> Result<Cow<'a, str>, Fault> {
        match self.rest.chars().next() {
            Some('"') => self.quoted_string(),
            Some('<') => self.html_string(),
            _ => {
                Err(Fault::at(self.at, "no string follows `+`", "put both parts in double quotes"))
            }
        }
    }

    fn quoted_string(&mut self) -> Result<Cow<'a, str>, Fault> {
        let mut text = String::new();
        let mut chars = self.rest[1..].chars();
        while let Some(c) = chars.next() {
            match c {
                '"' => {
                    self.rest = chars.as_str();
                    return Ok(text.into());
                }
                '\\' => match chars.next() {
                    Some('"') => text.push('"'),
                    Some('\n') | None => {}
                    Some(other) => text.extend(['\\', other]),
                },
                _ => text.push(c),
            }
        }
        Err(self.unclosed("this string"))
    }

    fn html_string(&mut self) -> Result<Cow<'a, str>, Fault> {
        let mut depth = 0_usize;
        for (end, bracket) in self.rest.match_indices(['<', '>']) {
            depth = if bracket == "<" { depth + 1 } else { depth - 1 };
            if depth == 0 {
                return Ok(self.take(end + 1)[1..end].into());
            }
        }
        Err(self.unclosed("this HTML string"))
    }

    fn unclosed(&self, what: &str) -> Fault {
        Fault::unclosed(offset_in(self.text, self.rest), what)
    }
}
