//! Reads values as TLC prints them.

use specula_engine::Value;

/// Deeper values are refused, so that reading one cannot overflow the stack.
const MAX_DEPTH: usize = 256;

/// Reads one value in TLC's notation, in which a bare name is a model value.
pub fn parse_value(text: &str) -> Result<Value, String> {
    let mut reader = Reader::new(text);
    let value = reader.value()?;
    if reader.is_done() { Ok(value) } else { Err(reader.expected("the end of the value")) }
}

pub(crate) struct Reader<'a> {
    rest: &'a str,
    depth: usize,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        Self { rest: text, depth: 0 }
    }

    pub(crate) fn is_done(&self) -> bool {
        self.rest.trim_start().is_empty()
    }

    fn expected(&self, what: &str) -> String {
        format!("expected {what} at `{}`", self.rest.trim_start().chars().take(40).collect::<String>())
    }

    pub(crate) fn eat(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    pub(crate) fn expect(&mut self, token: &str) -> Result<(), String> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    pub(crate) fn word(&mut self) -> Result<&'a str, String> {
        let text = self.rest.trim_start();
        let sign = usize::from(text.starts_with('-'));
        let length =
            text[sign..].find(|c: char| !c.is_alphanumeric() && c != '_').map_or(text.len(), |at| at + sign);
        if length == sign {
            return Err(self.expected("a value"));
        }
        self.rest = &text[length..];
        Ok(&text[..length])
    }

    pub(crate) fn value(&mut self) -> Result<Value, String> {
        if self.depth == MAX_DEPTH {
            return Err(format!("a value is nested more than {MAX_DEPTH} deep"));
        }
        self.depth += 1;
        let value = if self.eat("<<") {
            self.list(",", ">>", Self::value).map(Value::tuple)
        } else if self.eat("{") {
            self.list(",", "}", Self::value).map(Value::set)
        } else if self.eat("[") {
            self.list(",", "]", Self::field).map(Value::record)
        } else if self.eat("(") {
            self.list("@@", ")", Self::maplet).map(Value::function)
        } else if self.eat("\"") {
            self.string()
        } else {
            self.atom()
        };
        self.depth -= 1;
        value
    }

    pub(crate) fn list<T>(
        &mut self,
        separator: &str,
        close: &str,
        item: fn(&mut Self) -> Result<T, String>,
    ) -> Result<Vec<T>, String> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() {
                self.expect(separator)?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// A record that came from JSON has any text as a field's name, unquoted.
    fn field(&mut self) -> Result<(&'a str, Value), String> {
        let (name, rest) = self.rest.split_once("|->").ok_or_else(|| self.expected("a field"))?;
        self.rest = rest;
        Ok((name.trim(), self.value()?))
    }

    fn maplet(&mut self) -> Result<(Value, Value), String> {
        let key = self.value()?;
        self.expect(":>")?;
        Ok((key, self.value()?))
    }

    fn string(&mut self) -> Result<Value, String> {
        let (mut text, mut characters) = (String::new(), self.rest.chars());
        while let Some(character) = characters.next() {
            text.push(match character {
                '"' => {
                    self.rest = characters.as_str();
                    return Ok(Value::string(&text));
                }
                '\\' => match characters.next() {
                    Some('n') => '\n',
                    Some('r') => '\r',
                    Some('t') => '\t',
                    Some('f') => '\u{c}',
                    Some(other) => other,
                    None => break,
                },
                other => other,
            });
        }
        Err(self.expected("a string that ends"))
    }

    fn atom(&mut self) -> Result<Value, String> {
        let word = self.word()?;
        let Ok(low) = word.parse::<i64>() else {
            return Ok(match word {
                "TRUE" => Value::TRUE,
                "FALSE" => Value::FALSE,
                name => Value::model_value(name),
            });
        };
        if !self.eat("..") {
            return Ok(low.into());
        }
        let high: i64 = self.word()?.parse().map_err(|_| self.expected("an interval"))?;
        Value::interval(&low.into(), &high.into())
            .and_then(Value::explicit)
            .map_err(|error| error.to_string())
    }
}
