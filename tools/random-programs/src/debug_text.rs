//! Reads what a derived `Debug` prints as the TLA+ value that stands for it.

use specula_engine::{Value, View};

/// The value without what `Debug` does not show: the kind of an empty collection, and whether the enum of a
/// variant without data has others with some.
pub(crate) fn plain(value: &Value) -> Value {
    match value.view() {
        View::Set([]) => Value::tuple([]),
        View::Set(items) => Value::set(items.iter().map(plain)),
        View::Tuple(items) => Value::tuple(items.iter().map(plain)),
        View::Record(entries) if entries.keys == [Value::string("tag")] => entries.values[0].clone(),
        View::Record(entries) | View::Function(entries) => {
            Value::function(entries.iter().map(|(key, value)| (plain(key), plain(value))))
        }
        _ => value.clone(),
    }
}

/// A name that is not among `structs` is a variant's.
pub(crate) fn read(text: &str, structs: &[String]) -> Result<Value, String> {
    let mut reader = Reader { rest: text, structs };
    reader.value().filter(|_| reader.rest.is_empty()).ok_or_else(|| format!("cannot read the value {text}"))
}

struct Reader<'t> {
    rest: &'t str,
    structs: &'t [String],
}

impl<'t> Reader<'t> {
    fn takes(&mut self, sign: char) -> bool {
        self.rest.trim_start().strip_prefix(sign).map(|rest| self.rest = rest).is_some()
    }

    fn word(&mut self) -> Option<&'t str> {
        let text = self.rest.trim_start();
        let end = text.find(|c: char| !c.is_alphanumeric() && !"_-".contains(c)).unwrap_or(text.len());
        self.rest = &text[end..];
        (end > 0).then(|| &text[..end])
    }

    fn until<T>(&mut self, end: char, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.takes(end) {
            items.push(item(self)?);
            self.takes(',');
        }
        Some(items)
    }

    fn value(&mut self) -> Option<Value> {
        if let Some(quote) = ['"', '\''].into_iter().find(|quote| self.takes(*quote)) {
            let text;
            (text, self.rest) = self.rest.split_once(quote)?;
            return Some(Value::string(text));
        }
        if let Some((_, end)) = [('(', ')'), ('[', ']')].into_iter().find(|(start, _)| self.takes(*start)) {
            return self.until(end, Self::value).map(Value::tuple);
        }
        if self.takes('{') {
            let entry = |it: &mut Self| Some((it.value()?, if it.takes(':') { it.value() } else { None }));
            let (keys, values): (Vec<_>, Vec<_>) = self.until('}', entry)?.into_iter().unzip();
            return Some(match values.into_iter().collect::<Option<Vec<_>>>() {
                Some(values) => Value::function(keys.into_iter().zip(values)),
                None => Value::set(keys),
            });
        }
        let word = self.word()?;
        match (word.parse(), word.parse()) {
            (Ok(number), _) => Value::wide_int(number).ok(),
            (_, Ok(truth)) => Some(Value::bool(truth)),
            _ => self.named(word),
        }
    }

    fn named(&mut self, name: &str) -> Option<Value> {
        let is_struct = name == "Reverse" || self.structs.iter().any(|known| known == name);
        let tag = (!is_struct).then(|| ("tag", Value::string(name)));
        if self.takes('{') {
            let field = |it: &mut Self| Some((it.word().filter(|_| it.takes(':'))?, it.value()?));
            return Some(Value::record(self.until('}', field)?.into_iter().chain(tag)));
        }
        if !self.takes('(') {
            return Some(tag.map_or(Value::tuple([]), |(_, name)| name));
        }
        let parts = self.until(')', Self::value)?;
        let content = if let [only] = &parts[..] { only.clone() } else { Value::tuple(parts) };
        Some(tag.map_or(content.clone(), |tag| Value::record([tag, ("value", content)])))
    }
}
